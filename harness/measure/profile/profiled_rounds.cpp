#include "harness/measure/profile/profiled_rounds.hpp"

#include <algorithm>

namespace layerbench {
namespace {

/// Taking the samples slows all code alike, by up to this much.
constexpr double most_sampling_cost = 0.05;

}  // namespace

CpuSplit split_of(const StackWeights& weights) {
    CpuSplit sums;
    for (const auto& [stack, weight] : weights)
        (stack.front().in_kernel ? sums.kernel : sums.user) += weight.period;
    return sums;
}

void scale_to(const CpuSplit& sums, StackWeights& weights) {
    const CpuSplit now = split_of(weights);
    for (auto& [stack, weight] : weights) {
        if (weight.period > 0)
            weight.period *= stack.front().in_kernel ? sums.kernel / now.kernel : sums.user / now.user;
    }
}

// The rest of perf's cost is the kernel's, which sets perf's timers anew at each switch of threads. The
// kernel keeps half of its share at least, since the host's speed differs a little with and without perf.
CpuSplit without_profiler(const CpuSplit& sampled, double true_ns) {
    const double kernel_by_share = true_ns * sampled.kernel / sampled.total();
    const double kernel =
        std::clamp(true_ns - sampled.user * (1 - most_sampling_cost), kernel_by_share / 2, kernel_by_share);
    return {true_ns - kernel, kernel};
}

CpuSamples samples_by_function(const ProfiledRounds& rounds, const BucketRules& rules, bool sees_kernel) {
    CpuSamples samples{.sees_kernel = sees_kernel};
    std::map<std::pair<std::string, SampledFrame>, SampledFunction> functions;
    std::map<std::string, std::map<std::string, double>> advice_weights;
    for (std::size_t index = 0; index < rounds.size(); ++index) {
        const ProfiledRound& round = rounds[index];
        samples.requests.push_back(round.requests);
        for (const auto& [stack, weight] : round.samples) {
            const SampledFrame& leaf = stack.front();
            if (leaf.in_kernel && !sees_kernel) continue;
            const std::string bucket =
                leaf.in_kernel ? kernel_bucket : rules.bucket_of(leaf.function, leaf.module);
            // A call through a stub in the program belongs with the library's function of that name.
            SampledFunction& function =
                functions[{bucket, {leaf.function, leaf.function.empty() ? leaf.module : ""}}];
            if (!leaf.in_kernel)
                advice_weights[bucket][rules.advice_for(leaf.function, leaf.module)] += weight.period;
            function.bucket = bucket;
            function.name = leaf.function;
            function.module = fs::path{leaf.module}.filename();
            function.samples += weight.samples;
            function.rounds.resize(rounds.size());
            function.rounds[index] += weight.period / static_cast<double>(round.requests);
        }
    }
    for (auto& [key, function] : functions) samples.functions.push_back(std::move(function));
    // A bucket's advice is that of the rule which caught most of it.
    for (const auto& [bucket, weights] : advice_weights)
        samples.advice[bucket] =
            std::ranges::max_element(weights, {}, [](const auto& each) { return each.second; })->first;
    return samples;
}

void locate_stacks(ProfiledRounds& rounds, OwnCode code) {
    for (const ProfiledRound& round : rounds) {
        for (const auto& [stack, weight] : round.stacks) code.want(stack);
    }
    code.resolve();
    for (ProfiledRound& round : rounds) {
        StackWeights located;
        for (const auto& [stack, weight] : round.stacks) located[code.located(stack)] += weight;
        round.stacks = std::move(located);
    }
}

std::string folded_rounds(const std::vector<ProfiledRounds>& sides) {
    std::vector<ProfiledRound> sums(sides.size());
    for (std::size_t side = 0; side < sides.size(); ++side) {
        for (const ProfiledRound& round : sides[side]) {
            sums[side].requests += round.requests;
            for (const auto& [stack, weight] : round.stacks)
                sums[side].samples[stack].samples += weight.samples;
        }
    }
    const double same_requests =
        static_cast<double>(sums.back().requests) / static_cast<double>(sums.front().requests);
    return folded_stacks(sums.back().samples, sums.size() > 1 ? &sums.front().samples : nullptr,
                         same_requests);
}

}  // namespace layerbench
