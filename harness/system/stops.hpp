#pragma once

#include "base/time.hpp"

// A stop is a time in which the harness does not run: Ctrl-Z, a paused container, or a laptop's closed lid.
namespace layerbench {

/// From now on, `Clock` counts at most a second of any stop.
void watch_for_stops();

/// Tells whether there has been a stop since it was made.
class StopWitness {
public:
    StopWitness();

    [[nodiscard]] bool saw_one() const;

private:
    unsigned continued_;
    Duration away_;
};

}  // namespace layerbench
