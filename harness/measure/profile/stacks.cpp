#include "harness/measure/profile/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/analysis/counts/sites.hpp"
#include "harness/system/files.hpp"
#include "harness/system/process.hpp"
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
    std::optional<std::uint64_t> period;
    std::vector<SampledFrame> stack;
    const auto end_sample = [&] {
        if (!period) return;
        add_weight(samples, stack.empty() ? SampledStack{{"", "[unknown]"}} : stack,
                   {1, static_cast<double>(*period)});
    };
    for (std::string_view line : split(text, "\n")) {
        if (line.starts_with('\t')) {
            if (period) add_frame(line, stack);
            continue;
        }
        end_sample();
        stack.clear();
        period = take_number(line, 10);
        if (!trimmed(line).starts_with(event)) period.reset();
        if (!event.empty()) line.remove_prefix(line.find(':') + 1);
        if (auto frame = frame_in(line, false)) stack.push_back(std::move(*frame));
    }
    end_sample();
    return samples;
}

StackWeights with_short_names(const StackWeights& samples) {
    std::map<std::string, std::string> names;
    for (const auto& [stack, weight] : samples) {
        for (const SampledFrame& frame : stack) {
            if (frame.function.starts_with("_Z")) names[frame.function];
        }
    }
    std::string list;
    for (const auto& name : names) list += name.first + "\n";
    const MemoryFile input{list};
    // By default it gives up on names as long as Beast's.
    const Captured filtered =
        capture({in_shell("exec c++filt --no-recurse-limit <" + input.path().string())});
    const auto lines = split(filtered.output, "\n");
    if (!filtered.ok || lines.size() != names.size()) {
        throw UsageError{"c++filt could not read the symbols (" + filtered.errors +
                         "). Run: sudo apt-get install binutils"};
    }
    auto line = lines.begin();
    for (auto& name : names) name.second = replace_all(short_name(*line++), "__cxx11::", "");

    StackWeights renamed;
    for (const auto& [stack, weight] : samples) {
        std::vector<SampledFrame> frames = stack;
        for (SampledFrame& frame : frames) {
            const auto found = names.find(frame.function);
            if (found != names.end()) frame.function = found->second;
            // A clone's suffix says nothing to the reader, and a name that is still mangled says less.
            frame.function.resize(frame.function.starts_with("_Z")
                                      ? 0
                                      : std::min(frame.function.size(), frame.function.find('.')));
        }
        add_weight(renamed, frames, weight);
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
