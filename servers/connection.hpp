#pragma once

#include <memory>

#include "servers/service.hpp"
#include "servers/tls.hpp"

namespace layerbench::servers {

/// The connection loop of both `beast` and `app`: the same machine code, so that the step between
/// them is the service and the deadline alone.
AcceptHandler serve_http(std::shared_ptr<Service> service, RequestLimits limits, const Doorway& doorway);

}  // namespace layerbench::servers
