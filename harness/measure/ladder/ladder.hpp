#pragma once

#include <random>

#include "harness/load/load_sources.hpp"
#include "harness/measure/counts/counting.hpp"

namespace layerbench {

struct LadderPlan {
    LoadSources* for_turns = nullptr;  ///< Null for no turns.
    CounterSet counters;
    bool explains = false;  ///< Looks for the functions in the user's steps, and at the kernel's work.
};

/// Every rung's counts, its pairs against the ceiling, and its turns.
RunSamples measure_ladder(Launcher& launcher, const LadderPlan& plan, Progress& progress,
                          std::mt19937_64& random);

}  // namespace layerbench
