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

    /// Whether the harness did not run for a third of a second. A crowded host does that too, so only what is
    /// cheap to drop goes by it.
    [[nodiscard]] bool saw_a_gap() const;

private:
    unsigned continued_;
    unsigned gaps_;
    Duration away_;
};

}  // namespace layerbench
