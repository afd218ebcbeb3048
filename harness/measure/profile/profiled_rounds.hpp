#pragma once

#include <vector>

#include "harness/config/bucket_rules.hpp"
#include "harness/measure/profile/own_code.hpp"
#include "harness/model/hotspots.hpp"

namespace layerbench {

/// One process under perf. Once it is finished, its periods are nanoseconds.
struct ProfiledRound {
    StackWeights samples;
    std::uint64_t requests = 0;
    StackWeights stacks;              ///< Fewer samples, with their whole stacks.
    std::vector<double> volley_ends;  ///< In seconds, where the load came in volleys.
    double cpu_ns = 0;  ///< Of its requests, with the kernel's part even where that has no samples.
};

using ProfiledRounds = std::vector<ProfiledRound>;

/// Time in user space and in the kernel.
struct CpuSplit {
    double user = 0;
    double kernel = 0;

    [[nodiscard]] double total() const { return user + kernel; }
};

CpuSplit split_of(const StackWeights& weights);

/// Stretches the periods in user space, and those in the kernel, to these sums.
void scale_to(const CpuSplit& sums, StackWeights& weights);

/// Divides the time that the requests take without perf, given the time that its samples stand for.
CpuSplit without_profiler(const CpuSplit& sampled, double true_ns);

/// Gives each sample to its innermost function, and each function to its bucket.
CpuSamples samples_by_function(const ProfiledRounds& rounds, const BucketRules& rules, bool sees_kernel);

/// Gives the frames of the rounds' stacks their lines, and marks those of the user's own code.
void locate_stacks(ProfiledRounds& rounds, OwnCode code);

/// The folded stacks of one side's rounds, or of base's and then head's.
std::string folded_rounds(const std::vector<ProfiledRounds>& sides);

}  // namespace layerbench
