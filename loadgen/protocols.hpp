#pragma once

#include <memory>
#include <span>

#include "loadgen/http2.hpp"
#include "loadgen/websocket.hpp"

namespace layerbench::loadgen {

/// For one connection, which has a user for each of its streams.
inline std::unique_ptr<Protocol> protocol_for(const Workload& workload, std::span<const User> users) {
    if (runs_on_http2(workload.link.protocol)) return std::make_unique<Http2>(workload, users);
    if (workload.link.protocol == ProtocolKind::websocket)
        return std::make_unique<WebSocket>(workload, users);
    return std::make_unique<Http1>(workload, users);
}

}  // namespace layerbench::loadgen
