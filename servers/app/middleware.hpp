#pragma once

#include "servers/service.hpp"

namespace layerbench::servers::app {

enum class Flow { proceed, answered };

/// Runs before routing. It may add to the response, or answer in the handler's place.
using Middleware = Flow (*)(Exchange&);

Flow name_server(Exchange& exchange);

/// Copies the client's X-Request-Id to the response.
Flow return_request_id(Exchange& exchange);

/// Answers 400 to an HTTP/1.1 request without a Host header, as RFC 9112 asks.
Flow require_host(Exchange& exchange);

}  // namespace layerbench::servers::app
