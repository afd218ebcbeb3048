#pragma once

#include "harness/subject/server.hpp"

namespace layerbench {

/// Loads a running server without a break: a quarter of a turn as it is, half a turn after the
/// profile's fault has started, and a whole turn after it has cleared.
Recovery watch_recovery(Server& server);

}  // namespace layerbench
