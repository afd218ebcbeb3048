#pragma once

#include <memory>

#include "servers/roster.hpp"
#include "servers/service.hpp"

namespace layerbench::servers {

/// The connection loop of both `beast` and `app`: the same machine code, so that the step between
/// them is the service and the deadline alone. `roster` must outlive every connection.
AcceptHandler serve_http(std::shared_ptr<Service> service, RequestLimits limits, Roster& roster);

}  // namespace layerbench::servers
