#pragma once

#include <vector>

#include "harness/measure/perf.hpp"
#include "harness/measure/profiled_rounds.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Profiles running servers for one turn, and gives a round for each. Two servers take the load in
/// alternating slices, so that the host's changes of speed fall on both. Throws PerfUnavailable.
ProfiledRounds profile_servers(const std::vector<Server*>& servers, const PerfSetup& perf);

/// For each subject, as many rounds as the profile has repeats, each of a fresh process.
std::vector<ProfiledRounds> profile_subjects(Launcher& launcher, const std::vector<Subject>& subjects,
                                             const PerfSetup& perf, Progress& progress);

}  // namespace layerbench
