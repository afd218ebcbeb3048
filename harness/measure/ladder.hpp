#pragma once

#include <random>

#include "harness/load/load_sources.hpp"
#include "harness/measure/counting.hpp"

namespace layerbench {

/// Every rung's counts, its pairs against the ceiling, and its turns.
RunSamples measure_ladder(Launcher& launcher, LoadSources& sources, const CounterSet& counters,
                          Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
