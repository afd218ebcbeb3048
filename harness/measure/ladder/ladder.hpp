#pragma once

#include <random>

#include "harness/load/load_sources.hpp"
#include "harness/measure/counts/counting.hpp"

namespace layerbench {

/// Every rung's counts, its pairs against the ceiling, and its turns if there is a source of load for them.
RunSamples measure_ladder(Launcher& launcher, LoadSources* for_turns, const CounterSet& counters,
                          Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
