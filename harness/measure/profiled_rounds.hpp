#pragma once

#include <vector>

#include "harness/config/bucket_rules.hpp"
#include "harness/measure/stacks.hpp"
#include "harness/model/hotspots.hpp"

namespace layerbench {

/// One process under perf.
struct ProfiledRound {
    StackWeights samples;
    std::uint64_t requests = 0;
    double ns_per_period = 1;
};

using ProfiledRounds = std::vector<ProfiledRound>;

/// Gives each sample to its innermost function, and each function to its bucket.
CpuSamples samples_by_function(const ProfiledRounds& rounds, const BucketRules& rules, bool sees_kernel);

/// The folded stacks of one side's rounds, or of base's and then head's.
std::string folded_rounds(const std::vector<ProfiledRounds>& sides);

}  // namespace layerbench
