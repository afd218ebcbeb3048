#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

struct SampledFrame {
    std::string function;  ///< Empty without a symbol.
    std::string module;
    bool in_kernel = false;

    auto operator<=>(const SampledFrame&) const = default;
};

struct Weight {
    std::uint64_t samples = 0;
    double period = 0;  ///< Summed: nanoseconds or cycles.
};

/// By stack, innermost frame first. No stack is empty.
using StackWeights = std::map<std::vector<SampledFrame>, Weight>;

/// Reads the output of `perf script -F period,ip,sym,dso`, with or without call chains.
StackWeights parse_perf_script(std::string_view text);

/// Gives mangled functions their short readable names, by way of c++filt.
StackWeights with_short_names(const StackWeights& samples);

/// Lines of `root;...;leaf count`. With a base, each has base's count, scaled by `base_scale`, before
/// head's, which is what a differential flame graph takes.
std::string folded_stacks(const StackWeights& head, const StackWeights* base, double base_scale);

}  // namespace layerbench
