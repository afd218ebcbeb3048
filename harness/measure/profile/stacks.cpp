#include "harness/measure/profile/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "harness/measure/profile/debug_info.hpp"
#include "probe/text.hpp"

namespace layerbench {
namespace {

/// Removes a number and the blanks before it.
std::optional<std::uint64_t> take_number(std::string_view& line, int base) {
    line = trimmed(line);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number, base);
    if (error != std::errc{}) return std::nullopt;
    line.remove_prefix(end - line.data());
    return line.empty() || line.front() == ' ' ? std::optional{number} : std::nullopt;
}

std::string_view take_word(std::string_view& line) {
    line = trimmed(line);
    const std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(word.size());
    return word;
}

/// Removes "PERIOD", or "TIME: PERIOD".
std::optional<Weight> take_weight(std::string_view& line) {
    Weight weight{.samples = 1};
    if (std::string_view rest = line; take_word(rest).ends_with(':'))
        weight.moments = {std::atof(std::string{take_word(line)}.c_str())};
    const auto period = take_number(line, 10);
    weight.period = static_cast<double>(period.value_or(0));
    return period ? std::optional{weight} : std::nullopt;
}

/// Where a CPU has two kinds of core, "flat:" becomes "cpu_core/flat/:" and "cpu_atom/flat/:".
bool is_event(std::string_view printed, std::string_view event) {
    return std::ranges::count(split(printed.substr(0, printed.find(':')), "/"), event) > 0;
}

/// "ADDRESS SYMBOL (MODULE)", or with "(MODULE+0xOFFSET)". A mangled symbol has no brackets, but a path may.
std::optional<SampledFrame> frame_in(std::string_view line, bool in_chain) {
    const auto address = take_number(line, 16);
    const std::size_t bracket = line.find(" (");
    if (!address || bracket == std::string_view::npos || !line.ends_with(')')) return std::nullopt;
    std::string_view symbol = trimmed(line.substr(0, bracket));
    const bool is_stub = symbol.ends_with("@plt");
    symbol = symbol.substr(0, symbol.find('@'));  // A version, or the stub that leads to the function.
    std::string_view module = line.substr(bracket + 2, line.size() - bracket - 3);
    std::uintptr_t offset = *address;
    if (const std::size_t plus = module.rfind("+0x"); plus != std::string_view::npos) {
        std::from_chars(module.data() + plus + 3, module.data() + module.size(), offset, 16);
        module = module.substr(0, plus);
    }
    if (module.ends_with(" (deleted)")) module.remove_suffix(10);
    const bool named = symbol != "[unknown]" && !symbol.starts_with("*ABS*");
    const bool may_be_own = in_chain && !is_stub && module.starts_with('/') && !is_system_library(module);
    return SampledFrame{std::string{named ? symbol : ""}, std::string{module},
                        *address >> 63U != 0 && *address != ~std::uint64_t{0}, may_be_own ? offset : 0};
}

std::string folded_line(const std::vector<SampledFrame>& stack) {
    std::string line;
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
        if (frame->is_inlined && !frame->is_own) continue;
        std::string name =
            probe::printable(frame->function.empty() ? "[" + fs::path{frame->module}.filename().string() + "]"
                                                     : frame->function);
        // The format has no escapes, and a name that ends in a space and digits would read as a count.
        std::ranges::replace(name, ';', ':');
        std::ranges::replace(name, ' ', '_');
        line += (line.empty() ? "" : ";") + replace_all(replace_all(name, "[[", "["), "]]", "]") +
                (frame->in_kernel ? "_[k]" : "");
    }
    return line;
}

}  // namespace

void add_frame(std::string_view line, SampledStack& stack) {
    // perf ends a chain that it could not follow with a frame of nothing.
    if (auto frame = frame_in(line, true); frame && (stack.empty() || frame->module != "[unknown]"))
        stack.push_back(std::move(*frame));
}

StackWeights parse_perf_script(std::string_view text, std::string_view event) {
    StackWeights samples;
    std::optional<Weight> weight;
    SampledStack stack;
    const auto end_sample = [&] {
        if (weight) samples[stack.empty() ? SampledStack{{"", "[unknown]"}} : stack] += *weight;
    };
    for (std::string_view line : split(text, "\n")) {
        if (line.starts_with('\t')) {
            if (weight) add_frame(line, stack);
            continue;
        }
        end_sample();
        stack.clear();
        weight = take_weight(line);
        if (!event.empty() && !is_event(take_word(line), event)) weight.reset();
        if (auto frame = frame_in(line, false)) stack.push_back(std::move(*frame));
    }
    end_sample();
    return samples;
}

StackWeights with_short_names(const StackWeights& samples) {
    std::map<std::string, std::string> names;
    StackWeights renamed;
    for (const auto& [stack, weight] : samples) {
        SampledStack frames = stack;
        for (SampledFrame& frame : frames) {
            const auto [name, is_new] = names.try_emplace(frame.function);
            if (is_new) name->second = readable_name(frame.function);
            frame.function = name->second;
        }
        renamed[frames] += weight;
    }
    return renamed;
}

std::string folded_stacks(const StackWeights& head, const StackWeights* base, double base_scale) {
    std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> counts;
    for (const auto& [stack, weight] : head) counts[folded_line(stack)].second += weight.samples;
    for (const auto& [stack, weight] : base == nullptr ? StackWeights{} : *base)
        counts[folded_line(stack)].first += weight.samples;
    std::string text;
    for (const auto& [line, count] : counts) {
        const std::string before =
            base == nullptr ? "" : fmt::format(" {:.2f}", static_cast<double>(count.first) * base_scale);
        text += fmt::format("{}{} {}\n", line, before, count.second);
    }
    return text;
}

}  // namespace layerbench
