#include "harness/analysis/latency.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

using TurnLatency = std::optional<double> Turn::*;

Figure percentile_figure(Metric metric, TurnLatency member, const std::vector<Turn>& turns) {
    std::vector<double> values;
    std::vector<double> lows;
    std::vector<double> highs;
    std::uint64_t samples = 0;
    std::uint64_t fewest = UINT64_MAX;
    for (const Turn& turn : turns) {
        if (!(turn.*member)) continue;
        const double value = values.emplace_back(*(turn.*member));
        const auto own = turn.latency_intervals.find(metric);
        lows.push_back(own == turn.latency_intervals.end() ? value : own->second.low);
        highs.push_back(own == turn.latency_intervals.end() ? value : own->second.high);
        samples += turn.requests - turn.failures.value_or(0);
        fewest = std::min(fewest, turn.requests - turn.failures.value_or(0));
    }
    if (values.empty()) return Figure::missing("no turn recorded it");
    const double share = metric->percentile;
    if (share > 0.5 && (fewest < fewest_samples_for(share) || samples < enough_samples_for(share))) {
        return Figure::missing(fmt::format("{} needs {} replies in each turn and {} in all: raise --duration",
                                           metric->label, fewest_samples_for(share),
                                           enough_samples_for(share)));
    }
    // Slow replies come in bunches, which only the spread between turns shows.
    Figure figure = spread_figure(values, Method::turns, {});
    if (values.size() == 1 && turns.front().latency_intervals.empty()) return figure;  // One of wrk's.
    figure.low = std::min(median(lows), *figure.min);
    figure.high = std::max(median(highs), *figure.max);
    return figure;
}

void note_late_generator(const ServerResult& server, const std::vector<Turn>& turns,
                         std::vector<Problem>& problems) {
    std::vector<double> late_us;
    late_us.reserve(turns.size());
    for (const Turn& turn : turns) late_us.push_back(turn.generator_late_p99_us.value_or(0));
    const auto p99_us = value_of(server.metrics, Metric::latency_p99_us);
    if (!p99_us || median(late_us) < *p99_us / 3) return;
    problems.push_back(
        {.code = ProblemCode::generator_late,
         .server = server.name,
         .message = "A third or more of p99 is the generator's own lateness, and not the server's: the "
                    "host kept it from its CPU. Use a quieter host, or --load-via."});
}

void label(Figures& figures, LatencyKind under_load) {
    for (auto& [metric, figure] : figures) {
        if (metric->percentile == 0 || !figure.value) continue;
        figure.latency_kind = metric == Metric::unloaded_latency_p50_us ? LatencyKind::from_send : under_load;
    }
}

}  // namespace

std::uint64_t fewest_samples_for(double percentile) {
    return static_cast<std::uint64_t>(std::ceil(1 / (1 - percentile) - 1e-6));
}

Interval percentile_bounds(double percentile, std::uint64_t samples) {
    // The number of samples below it is binomial. One more sample on each side makes up for the rounding.
    const double z = two_sided_z(0.01);
    const auto n = static_cast<double>(samples);
    const double reach = z * std::sqrt(percentile * (1 - percentile) / n) + 1 / n;
    return {std::max(0.0, percentile - reach), std::min(1.0, percentile + reach)};
}

void summarize_latency(ServerResult& server, const std::vector<Turn>& turns, const std::string& reason,
                       std::vector<Problem>& problems) {
    // If any turn's tail was cut off, the remaining turns are the lucky ones.
    const auto censored =
        std::ranges::find_if(turns, [](const Turn& turn) { return !turn.latency_unavailable.empty(); });
    const std::string obstacle = turns.empty()             ? reason
                                 : censored != turns.end() ? censored->latency_unavailable
                                                           : "";
    const std::map<Metric, TurnLatency> members{{Metric::latency_p50_us, &Turn::latency_p50_us},
                                                {Metric::latency_p99_us, &Turn::latency_p99_us},
                                                {Metric::latency_p999_us, &Turn::latency_p999_us}};
    for (const auto& [metric, member] : members) {
        server.metrics[metric] =
            obstacle.empty() ? percentile_figure(metric, member, turns) : Figure::missing(obstacle);
    }
    note_late_generator(server, turns, problems);
}

LatencyKind latency_kind_in_pairs(const Run& run) {
    return run.plan && run.plan->rate_slice_ms > 0 ? LatencyKind::from_due : LatencyKind::from_send;
}

void label_latencies(Run& run) {
    const Conditions& conditions = run.conditions;
    const LatencyKind in_pairs = latency_kind_in_pairs(run);
    const LatencyKind in_turns = conditions.generator == GeneratorKind::wrk ? LatencyKind::wrk_corrected
                                 : conditions.rate_per_second               ? LatencyKind::from_due
                                                                            : LatencyKind::from_send;
    for (ServerResult& server : run.servers) {
        label(server.metrics, server.turns.empty() ? in_pairs : in_turns);
        const bool routes_took_turns = std::ranges::any_of(
            server.turns, [](const Turn& turn) { return !turn.routes.empty() && turn.contaminated.empty(); });
        for (RouteResult& route : server.requests)
            label(route.metrics, routes_took_turns ? in_turns : in_pairs);
    }
}

}  // namespace layerbench
