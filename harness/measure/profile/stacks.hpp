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
    std::uintptr_t offset = 0;  ///< In its file, for a frame of a call chain that may be the user's.

    // Once it has been located.
    bool is_own = false;
    bool is_inlined = false;
    std::string location;

    auto operator<=>(const SampledFrame&) const = default;
};

struct Weight {
    std::uint64_t samples = 0;
    double period = 0;            ///< Summed: nanoseconds or cycles.
    double squares = 0;           ///< Of the periods of waits.
    std::vector<double> moments;  ///< Of the samples, in seconds, where perf was asked for them.

    Weight& operator+=(const Weight& more) {
        samples += more.samples;
        period += more.period;
        squares += more.squares;
        moments.insert(moments.end(), more.moments.begin(), more.moments.end());
        return *this;
    }
};

/// By stack, innermost frame first. No stack is empty.
using SampledStack = std::vector<SampledFrame>;
using StackWeights = std::map<SampledStack, Weight>;

/// Adds the frame on a line of a call chain, as `perf script` prints it, if there is one.
void add_frame(std::string_view line, SampledStack& stack);

/// Reads the output of `perf script -F period,ip,sym,dso`, with or without call chains and times. With an
/// `event`, the lines name theirs too, and only its samples are read.
StackWeights parse_perf_script(std::string_view text, std::string_view event = {});

/// Gives mangled functions their short readable names.
StackWeights with_short_names(const StackWeights& samples);

/// Lines of `root;...;leaf count`. With a base, each has base's count, scaled by `base_scale`, before
/// head's, which is what a differential flame graph takes.
std::string folded_stacks(const StackWeights& head, const StackWeights* base, double base_scale);

}  // namespace layerbench
