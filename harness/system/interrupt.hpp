#pragma once

#include <atomic>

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

/// Sleeps, unless interrupted.
void pause_for(Duration time);

}  // namespace layerbench
