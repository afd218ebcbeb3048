#include "harness/analysis/verdict/comparisons.hpp"

#include <cmath>

#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/rotations/timings.hpp"
#include "harness/analysis/verdict/confidence.hpp"
#include "harness/analysis/verdict/thresholds.hpp"
#include "harness/analysis/verdict/votes.hpp"

namespace layerbench {
namespace {

Deviations deviations_in(const Run& run) {
    const Rule& rule = *run.rule;
    if (rule.question == Question::verdict)
        return Deviations::at_each_look(rule.comparisons, voters_in(rule, run.conditions.requests.size()));
    // A gate holds CPU to its budget in volleys, and under sustained load.
    if (rule.question == Question::budgets && run.plan)
        return Deviations::at_each_look(std::max<std::size_t>(run.plan->runs.size(), 2) - 1, 2);
    return Deviations::at_one_look();
}

}  // namespace

Comparison contrast_servers(const Run& run, const ComparisonSamples& samples) {
    const ServerResult& base = *run.server(samples.base);
    const ServerResult& head = *run.server(samples.head);
    const bool wants_verdict = run.rule->question == Question::verdict;
    const bool is_timed = run.plan && (wants_verdict || !head.rotations.empty());
    const Deviations z = deviations_in(run);

    Comparison comparison{samples, count_differences(base.metrics, head.metrics)};
    if (is_timed) {
        comparison.metrics.merge(timing_contrasts(run, base, head, std::nullopt, z));
        comparison.rotations = std::min(base.rotations.size(), head.rotations.size());
    }
    if (wants_verdict) {
        comparison.metrics.merge(check_differences(base, head, z.other));
        comparison.changed_sites = changed_sites(base.sites, head.sites);
    }
    for (std::size_t route = 0; route < run.conditions.requests.size(); ++route) {
        const RouteResult& was = base.requests.at(route);
        const RouteResult& is = head.requests.at(route);
        RouteComparison& own = comparison.requests.emplace_back(
            RouteComparison{run.conditions.requests[route].name, count_differences(was.metrics, is.metrics)});
        if (is_timed) own.metrics.merge(timing_contrasts(run, base, head, route, z));
        if (wants_verdict) own.changed_sites = changed_sites(was.sites, is.sites);
    }
    return comparison;
}

std::optional<double> more_seconds_needed(const Run& run, const Comparison& comparison) {
    const Metric metric = Metric::cpu_ns_per_request;
    if (comparison.verdict != Verdict::inconclusive || comparison.decided_by != metric ||
        !run.seconds_in_laps)
        return std::nullopt;
    const Contrast& cpu = comparison.metrics.at(metric);
    if (!cpu.interval() || !cpu.margin || cpu.rotations < fewest_to_trim) return std::nullopt;
    const Vote vote = vote_on_ratio(metric, *cpu.paired, *cpu.margin);
    const double room = std::max(std::abs(std::abs(vote.estimate) - vote.margin), 1e-5);
    const double factor = std::pow((vote.interval.high - vote.interval.low) / 2 / room, 2);
    return factor > 1 ? std::optional{(factor - 1) * *run.seconds_in_laps} : std::nullopt;
}

void note_relink(const Run& run, std::vector<Problem>& problems) {
    const Comparison& comparison = run.comparisons.front();
    if (run.rule->layouts || !comparison.decided_by || !comparison.decided_by->is_timing() ||
        comparison.verdict == Verdict::same || comparison.verdict == Verdict::inconclusive ||
        run.server(comparison.base)->program_hash == run.server(comparison.head)->program_hash)
        return;
    const auto ratio = run.contrast(comparison.head, *comparison.decided_by).ratio();
    if (!ratio || !comparison.decided_by_request.empty() || std::abs(*ratio - 1) >= thresholds::relink_spread)
        return;
    problems.push_back({.code = ProblemCode::relink,
                        .message = "The change is under 1%, and a relink of the same code can do as much. To "
                                   "tell the two apart, compare "
                                   "revisions with --layouts 24."});
}

double share_of_change(const Run& run, const RouteComparison& route) {
    const Metric metric = Metric::cpu_ns_per_request;
    const ServerResult& base = *run.server(run.comparisons.front().base);
    const RouteResult* own = base.request(route.name);
    const auto interval = route.metrics.contains(metric) ? route.metrics.at(metric).interval() : std::nullopt;
    const double mix_ns = value_of(base.metrics, metric).value_or(0) *
                          (run.contrast(run.comparisons.front().head, metric).ratio().value_or(1) - 1);
    if (!interval || own == nullptr || mix_ns == 0 || (interval->low <= 1 && interval->high >= 1)) return 0;
    return own->share * value_of(own->metrics, metric).value_or(0) * (*route.metrics.at(metric).ratio() - 1) /
           mix_ns;
}

Run run_of_route(const Run& run, const std::string& route) {
    Run view{run.profile, run.point, run.conditions};
    for (const ServerResult& server : run.servers) {
        ServerResult& own = view.servers.emplace_back();
        own.name = server.name;
        const RouteResult* found = server.request(route);
        if (found == nullptr) continue;
        own.metrics = found->metrics;
        own.syscalls = found->syscalls;
        own.sites = found->sites;
        own.parts = found->parts;
    }
    return view;
}

}  // namespace layerbench
