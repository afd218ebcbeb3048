#include "harness/measure/profiled_rounds.hpp"

namespace layerbench {

CpuSamples samples_by_function(const ProfiledRounds& rounds, const BucketRules& rules, bool sees_kernel) {
    CpuSamples samples{.sees_kernel = sees_kernel};
    std::map<std::pair<std::string, SampledFrame>, SampledFunction> functions;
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
            function.bucket = bucket;
            function.name = leaf.function;
            function.module = fs::path{leaf.module}.filename();
            function.samples += weight.samples;
            function.rounds.resize(rounds.size());
            function.rounds[index] +=
                weight.period * round.ns_per_period / static_cast<double>(round.requests);
        }
    }
    for (auto& [key, function] : functions) {
        samples.advice[function.bucket] = rules.advice_for(function.bucket);
        samples.functions.push_back(std::move(function));
    }
    return samples;
}

std::string folded_rounds(const std::vector<ProfiledRounds>& sides) {
    std::vector<ProfiledRound> sums(sides.size());
    for (std::size_t side = 0; side < sides.size(); ++side) {
        for (const ProfiledRound& round : sides[side]) {
            sums[side].requests += round.requests;
            for (const auto& [stack, weight] : round.samples)
                sums[side].samples[stack].samples += weight.samples;
        }
    }
    const double same_requests =
        static_cast<double>(sums.back().requests) / static_cast<double>(sums.front().requests);
    return folded_stacks(sums.back().samples, sums.size() > 1 ? &sums.front().samples : nullptr,
                         same_requests);
}

}  // namespace layerbench
