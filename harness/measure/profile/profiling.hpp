#pragma once

#include <vector>

#include "harness/measure/profile/perf.hpp"
#include "harness/measure/profile/profiled_rounds.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

struct ProfilePlan {
    CostBasis basis = CostBasis::cpu;  ///< Or waiting.
    PerfSetup perf;
    unsigned rounds = 1;
    Duration duration{0};
    std::optional<unsigned> route;  ///< Only visits to this one, in place of the mix.

    /// With it, the CPU is sampled for a quick comparison: only whole stacks, in volleys on so many
    /// connections, and with perf's own cost left in.
    std::optional<unsigned> volley_connections;
    Instrument instrument;
};

/// For each subject, its rounds with their stacks located, each of a fresh process. Throws PerfUnavailable.
std::vector<ProfiledRounds> profile_subjects(Launcher& launcher, const std::vector<Subject>& subjects,
                                             const ProfilePlan& plan, Progress& progress);

}  // namespace layerbench
