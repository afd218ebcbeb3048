#pragma once

#include <variant>

#include "loadgen/transport.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

/// Sends the workload's request once, on a new connection. The reply is not checked.
std::variant<Fetched, Fault> fetch(const Endpoint& endpoint, Workload workload);

}  // namespace layerbench::loadgen
