#include "harness/output/why.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/analysis/profile/why.hpp"
#include "harness/output/own_costs.hpp"

namespace layerbench {
namespace {

const Run* explained_run(const Result& result) {
    for (const Run& run : result.runs) {
        if (result.verdict && !run.comparisons.empty() && run.comparisons.front().why) return &run;
    }
    return nullptr;
}

/// "4,100 more instructions for each request in Store::item (store.cpp:8), via memcpy."
std::string largest_change(const Why& why) {
    const CostChange& top = why.changes.front();
    const bool rose = top.head > top.base;
    const char* what = why.basis == CostBasis::instructions
                           ? (rose ? "more instructions" : "fewer instructions")
                       : why.basis == CostBasis::cpu ? (rose ? "more CPU" : "less CPU")
                                                     : (rose ? "more waiting" : "less waiting");
    return fmt::format("{} {} for each request in {}.",
                       format_cost(std::abs(top.head - top.base), *why.basis), what,
                       describe_place(top.function, top.line));
}

std::string sentence_for(const Run& run) {
    const Comparison& comparison = run.comparisons.front();
    const Why& why = *comparison.why;
    std::string found = why.changes.empty() ? "" : largest_change(why);
    const std::string sampled = found.empty() ? "" : " Sampling shows " + found;
    const std::string of_instructions = why.uncounted.empty()
                                            ? "no function's instructions for a warm request explain it"
                                            : "instructions were not counted, because " + why.uncounted;
    switch (why.cause) {
        case Cause::instructions: {
            const double top = why.changes.empty() ? 0 : why.changes.front().head - why.changes.front().base;
            const double total = why.total_change.value_or(top);
            return found + (std::abs(total - top) <= 0.2 * std::abs(top)
                                ? ""
                                : " In the whole server: " + format_difference(std::round(total)) + ".");
        }
        case Cause::syscalls: return "the number of syscalls changed." + sampled;
        case Cause::cache_or_layout:
            return "CPU moved, but neither instructions nor syscalls did enough to explain it. The cache or "
                   "the code's layout is the likely cause, "
                   "or else contention or rare work." +
                   sampled;
        case Cause::dependency:
            return "the change is in a dependency's CPU, not the server's own." +
                   (found.empty() ? "" : " There is " + found);
        case Cause::waiting:
            if (!found.empty()) return found;
            if (!why.unavailable.empty())
                return "the change is in waiting, not in CPU. Where is not known, because " +
                       why.unavailable + ".";
            return "the change is in waiting, but no thread blocks for longer or shorter. Look at timers, "
                   "asynchronous calls and buffering.";
        case Cause::cpu:
            return found.empty() ? of_instructions + ". Try hotspots --base."
                                 : found + " That is from samples: " + of_instructions + ".";
        case Cause::unknown: break;
    }
    return of_instructions + ", so go by the decision below.";
}

}  // namespace

std::string why_sentence(const Result& result) {
    const Run* run = explained_run(result);
    if (run == nullptr) return {};
    const std::string route = changed_route(run->comparisons.front());
    const bool is_of_route = !route.empty() && run->comparisons.front().why->basis == CostBasis::instructions;
    return (result.runs.size() > 1 ? "in profile " + run->profile + ", " : "") +
           (is_of_route ? "on visits to the route \"" + route + "\", " : "") + sentence_for(*run);
}

std::string render_why(const Result& result) {
    const Run* run = explained_run(result);
    if (run == nullptr) return {};
    const Why& why = *run->comparisons.front().why;
    return "\nWhy: " + why_sentence(result) + "\n" +
           (why.changes.empty() ? "" : format_table(cost_change_rows(why.changes, *why.basis), "lrrrl"));
}

}  // namespace layerbench
