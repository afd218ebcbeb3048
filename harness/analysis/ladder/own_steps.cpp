#include "harness/analysis/ladder/own_steps.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {

namespace {

/// Upper less lower, between the least and the most that their readings allow. Two processes of one program
/// may differ by a check's `least`, so that much is in doubt too.
Figure difference_between(Metric metric, const Figure& lower, const Figure& upper) {
    if (!upper.value || !lower.value)
        return Figure::missing(upper.value ? "for the rung below, " + lower.unavailable : upper.unavailable);
    const auto least = [](const Figure& own) { return own.at_least.value_or(own.min.value_or(*own.value)); };
    const auto most = [](const Figure& own) { return own.at_most.value_or(own.max.value_or(*own.value)); };
    const double room = metric.is_check() ? least_change(metric, *lower.value) : 0;
    Figure step{.value = tidied(*upper.value - *lower.value),
                .method = upper.method,
                .low = tidied(least(upper) - most(lower) - room),
                .high = tidied(most(upper) - least(lower) + room)};
    if (upper.steady && lower.steady) step.steady = *upper.steady && *lower.steady;
    return step;
}

}  // namespace

Figures figures_of_step(const Run& run, const Rung& rung) {
    const Figures& lower = run.server(rung.below)->metrics;
    Figures steps;
    for (const auto& [metric, figure] : run.server(rung.name)->metrics) {
        if (((metric.is_count() && !metric->detail) || metric == Metric::resident_bytes) &&
            lower.contains(metric))
            steps[metric] = difference_between(metric, lower.at(metric), figure);
    }
    return steps;
}

RunSamples step_as_comparison(const RunSamples& ladder, const Rung& rung) {
    const auto side = [&](const std::string& name, Side as) {
        const ServerSamples& own = *std::ranges::find(ladder.servers, name, &ServerSamples::name);
        ServerSamples timed{.name = std::string{name_of(as)}, .cpu_unavailable = own.cpu_unavailable};
        timed.counts = own.counts;
        timed.rotations = own.rotations;
        return timed;
    };
    RunSamples pair = ladder;
    pair.servers = {side(rung.below, Side::base), side(rung.name, Side::head)};
    pair.comparisons = {{pair.servers[0].name, pair.servers[1].name}};
    const ServerSamples& upper = *std::ranges::find(ladder.servers, rung.name, &ServerSamples::name);
    pair.servers[0].own_costs = upper.costs_below;
    pair.servers[1].own_costs = upper.own_costs;
    return pair;
}

Rule rule_for_steps() {
    return {.question = Question::verdict,
            .cpu_margin = 0.001,
            .checks = {CheckName::timing, CheckName::counts},
            .ignored = {Metric::bytes_per_reply}};
}

std::optional<Why> why_of_step(const Run& run, const Rung& rung) {
    if (run.server(rung.name)->own_costs.empty()) return std::nullopt;
    return analyse(step_as_comparison(run.samples(), rung), rule_for_steps()).run.comparisons.front().why;
}

void note_reply_sizes(const Run& run, std::vector<Problem>& problems) {
    const Metric size = Metric::bytes_per_reply;
    const auto subjects = value_of(run.server(subject_name())->metrics, size);
    for (const std::string& name : run.conditions.own_rungs) {
        const auto own = value_of(run.server(name)->metrics, size);
        if (!own || !subjects || std::abs(*own - *subjects) < std::max(size->least, size->margin * *subjects))
            continue;
        problems.push_back(
            {.code = ProblemCode::reply_size,
             .server = name,
             .message = fmt::format(
                 "Its replies have {:.0f} bytes, and {}'s have {:.0f}, so the cost of sending the difference "
                 "is in the steps. To leave it out, have it send the file {{reply.body}}.",
                 *own, subject_name(), *subjects)});
    }
}

}  // namespace layerbench
