#pragma once

#include "harness/model/protocols.hpp"
#include "loadgen/transport.hpp"
#include "loadgen/workload.hpp"

namespace layerbench {

/// Which protocol an endpoint answers in, found by a request in each. It takes the workload's word for TLS,
/// and tries the path and headers of its main request for a WebSocket.
std::optional<ProtocolKind> guess_protocol(const loadgen::Endpoint& endpoint,
                                           const loadgen::Workload& workload);

}  // namespace layerbench
