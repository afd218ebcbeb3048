#pragma once

#include <vector>

#include "harness/config/bucket_rules.hpp"
#include "harness/measure/profile/own_code.hpp"
#include "harness/model/hotspots.hpp"

namespace layerbench {

/// One process under perf.
struct ProfiledRound {
    StackWeights samples;
    std::uint64_t requests = 0;
    double ns_per_period = 1;
    StackWeights stacks;  ///< Fewer samples, with their whole stacks. Their periods are nanoseconds.
};

using ProfiledRounds = std::vector<ProfiledRound>;

/// Gives each sample to its innermost function, and each function to its bucket.
CpuSamples samples_by_function(const ProfiledRounds& rounds, const BucketRules& rules, bool sees_kernel);

/// Gives the frames of the rounds' stacks their lines, and marks those of the user's own code.
void locate_stacks(ProfiledRounds& rounds, OwnCode code);

/// The folded stacks of one side's rounds, or of base's and then head's.
std::string folded_rounds(const std::vector<ProfiledRounds>& sides);

}  // namespace layerbench
