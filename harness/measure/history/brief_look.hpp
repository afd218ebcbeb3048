#pragma once

#include <random>

#include "harness/analysis/history/bisection.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Head against base in the signal's metrics, measured only until it is plain whether they moved. Both have
/// been examined, and `samples` has their counts. `max_time` is that of a whole comparison.
Contrasts look_briefly(Launcher& launcher, const Subject& base, const Subject& head, RunSamples samples,
                       const Signal& signal, Rule rule, Duration max_time, Progress& progress,
                       std::mt19937_64& random);

}  // namespace layerbench
