#pragma once

#include <string>

#include "loadgen/transport.hpp"

namespace layerbench {

/// The far end of --load-via. It calls the harness back, loads that same address as it is told to, and
/// returns when the connection ends.
void work_for_harness(const loadgen::Endpoint& harness, const std::string& token);

}  // namespace layerbench
