#pragma once

#include "servers/service.hpp"
#include "servers/tls.hpp"

namespace layerbench::servers {

/// Answers the upgrade, and then each message with the service's reply, as one frame.
void serve_websocket(Socket socket, const Request& upgrade, Service& service, RequestLimits limits,
                     Roster& roster);
void serve_websocket(TlsStream stream, const Request& upgrade, Service& service, RequestLimits limits,
                     Roster& roster);

}  // namespace layerbench::servers
