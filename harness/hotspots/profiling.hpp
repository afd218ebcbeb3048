#pragma once

#include <vector>

#include "harness/hotspots/buckets.hpp"
#include "harness/hotspots/perf.hpp"
#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Profiles a fresh process of each subject for one turn, and gives a round for each. Two subjects
/// take the load in alternating slices, so that the host's changes of speed fall on both.
std::vector<ProfiledRound> profile_round(const Bench& bench, const std::vector<Subject>& subjects,
                                         const PerfSetup& setup);

}  // namespace layerbench
