#pragma once

#include <random>

#include "harness/measure/counts/counting.hpp"
#include "harness/model/rule.hpp"

namespace layerbench {

/// Examines the candidates, and rotates them until their places are settled or `max_time` is up. One whose
/// status or body is another than the first's makes the run invalid.
RunSamples measure_candidates(Launcher& launcher, std::vector<Subject> candidates, const Rule& rule,
                              fs::file_time_type builds_began, Duration max_time, Progress& progress,
                              std::mt19937_64& random);

}  // namespace layerbench
