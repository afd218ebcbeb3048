#pragma once

#include <atomic>
#include <functional>

#include "base/time.hpp"

namespace layerbench {

/// Unwinds the stack after Ctrl-C, SIGTERM or SIGHUP. Not a std::exception, so only `main` catches it.
struct Interrupted {
    int signal;
};

/// From now on those signals raise the flag. A second one ends the harness at once.
void catch_interrupts();

const std::atomic<bool>& interrupt_flag();

void throw_if_interrupted();

/// Runs `work`, and returns whether it ended by itself. At `deadline` it is unwound as by an interrupt, so
/// its servers are stopped and cleaned up after. Calls do not nest.
bool run_until(Clock::time_point deadline, const std::function<void()>& work);

/// Moves the deadline of the `run_until` that is going on.
void postpone_deadline(Duration time);

/// Sleeps, unless interrupted.
void pause_for(Duration time);

}  // namespace layerbench
