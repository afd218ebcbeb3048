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

/// To one digit, or two where the first is 1 or 2.
double roughly(double value) {
    const double step = std::pow(10, std::floor(std::log10(value / 3)));
    return step * std::round(value / step);
}

/// " That is about 80% of the change in CPU."
std::string share_explained(const Why& why) {
    if (why.total_change.value_or(0) == 0) return {};
    const auto share_of = [&](const CostChange& each) { return (each.head - each.base) / *why.total_change; };
    const auto in_words = [](double share) {
        return share > 1.25    ? "more than all"
               : share >= 0.95 ? "about all"
                               : fmt::format("about {:.0f}%", roughly(100 * share));
    };
    const double first = share_of(why.changes.front());
    double listed = 0;
    for (const CostChange& each : why.changes) listed += share_of(each);
    const char* measure = why.basis == CostBasis::instructions ? "instructions"
                          : why.basis == CostBasis::cpu        ? "CPU"
                                                               : "time";
    return fmt::format(
        " That is {} of the change in {}{}.", in_words(first), measure,
        first < 0.8 && listed > first + 0.15
            ? fmt::format(", and {} functions make up {}", why.changes.size(), in_words(listed))
            : "");
}

/// "4,100 more instructions for each request in Store::item (store.cpp:8), via memcpy."
std::string largest_change(const Why& why) {
    const CostChange& top = why.changes.front();
    const bool rose = top.head > top.base;
    const char* what = why.basis == CostBasis::instructions
                           ? (rose ? "more instructions" : "fewer instructions")
                       : why.basis == CostBasis::cpu ? (rose ? "more CPU" : "less CPU")
                                                     : (rose ? "more waiting" : "less waiting");
    std::string text =
        fmt::format("{} {} for each request in {}.", format_cost(std::abs(top.head - top.base), *why.basis),
                    what, describe_place(top.function, top.line));
    if (top.kind == "lock") text += " It is a wait for a lock that another thread holds, or for its signal.";
    if (top.line.one_in)
        text += fmt::format(" It is rare work, on about 1 request in {}.",
                            format_count(roughly(*top.line.one_in)));
    return text;
}

std::string of_waiting(const Why& why, const std::string& found) {
    if (why.basis == CostBasis::waiting && !found.empty()) return found;
    return (why.unavailable.empty()
                ? "the change is in waiting, but no thread blocks for much longer or shorter. Look at "
                  "timers, "
                  "asynchronous calls, queues and buffering."
                : "the change is in waiting, more than in CPU. Where is not known, because " +
                      why.unavailable + ".") +
           (found.empty() ? "" : " Besides: " + found);
}

}  // namespace

std::string describe_why(const Why& why) {
    const std::string largest = why.changes.empty() ? "" : largest_change(why);
    std::string found = largest.empty() ? "" : largest + share_explained(why);
    const std::string unsampled =
        why.unavailable.empty() ? "" : " The CPU was not sampled, because " + why.unavailable + ".";
    const std::string of_instructions = why.uncounted.empty()
                                            ? "no function's instructions for a warm request explain it"
                                            : "instructions were not counted, because " + why.uncounted;
    switch (why.cause) {
        case Cause::instructions:
        case Cause::rare_work: return found;
        case Cause::syscalls:
            return found.empty() ? "the number of syscalls changed." + unsampled
                                 : found + " The number of syscalls changed too.";
        case Cause::cache_or_layout:
            return (found.empty() ? "" : found + " ") +
                   "CPU moved by more than instructions and syscalls account for. That leaves cache misses, "
                   "the "
                   "code's layout, contention and rare work." +
                   unsampled;
        case Cause::dependency:
            return "the change is in a dependency's CPU, not the server's own." +
                   (largest.empty() ? "" : " There is " + largest);
        case Cause::waiting: return of_waiting(why, found);
        case Cause::cpu:
            if (!found.empty()) return found;
            return of_instructions + "." +
                   (unsampled.empty() ? " No function stands out in the samples. Try hotspots --base."
                                      : unsampled);
        case Cause::unknown: break;
    }
    return of_instructions + ".";
}

std::string why_sentence(const Result& result) {
    const Run* run = explained_run(result);
    if (run == nullptr) return {};
    const std::string route = changed_route(run->comparisons.front());
    const Why& why = *run->comparisons.front().why;
    const bool is_of_route = !route.empty() && why.total_change.has_value();
    return (result.runs.size() > 1 ? "in profile " + run->profile + ", " : "") +
           (is_of_route ? "on visits to the route \"" + route + "\", " : "") + describe_why(why);
}

std::string render_why(const Result& result) {
    const Run* run = explained_run(result);
    if (run == nullptr) return {};
    const Why& why = *run->comparisons.front().why;
    return "\nWhy: " + why_sentence(result) + "\n" +
           (why.changes.empty() ? "" : format_table(cost_change_rows(why.changes, *why.basis), "lrrrl"));
}

}  // namespace layerbench
