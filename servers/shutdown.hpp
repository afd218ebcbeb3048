#pragma once

#include <chrono>

#include "servers/roster.hpp"

namespace layerbench::servers {

/// Keeps SIGTERM and SIGINT for the functions below. Call before any thread starts.
void hold_stop_signals();

/// Times out overdue connections until SIGTERM or SIGINT arrives.
void watch_until_stopped(Roster& roster);

/// Waits for the requests in flight, until `limit` has passed or a second signal arrives.
void drain(Roster& roster, std::chrono::milliseconds limit);

}  // namespace layerbench::servers
