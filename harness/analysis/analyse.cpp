#include "harness/analysis/analyse.hpp"

#include <algorithm>

#include "harness/analysis/capacity/capacity.hpp"
#include "harness/analysis/capacity/capacity_verdict.hpp"
#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/gate/budget_checks.hpp"
#include "harness/analysis/ladder/layers.hpp"
#include "harness/analysis/ladder/recovery.hpp"
#include "harness/analysis/ladder/turns.hpp"
#include "harness/analysis/latency.hpp"
#include "harness/analysis/profile/buckets.hpp"
#include "harness/analysis/profile/why.hpp"
#include "harness/analysis/rotations/calibration.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/analysis/verdict/routes.hpp"

namespace layerbench {
namespace {

/// What follows from one server's samples alone. A figure that pairs gave is replaced by the turns',
/// but for CPU per request, which pairs resolve better.
void summarize_server(ServerResult& server, const Conditions& conditions, std::vector<Problem>& problems) {
    if (!server.turns.empty()) summarize_turns(server, conditions, problems);
    if (!server.recoveries.empty()) server.metrics[Metric::recovery_ms] = recovery_time(server.recoveries);
    if (server.cpu_samples) server.hotspots = sort_into_buckets(*server.cpu_samples);
}

void compare_servers(const Run& run, Comparison& comparison) {
    const ServerResult& base = *run.server(comparison.base);
    const ServerResult& head = *run.server(comparison.head);
    if (!base.turns.empty()) add_round_ratios(base, head, comparison);
    if (base.hotspots && head.hotspots)
        comparison.bucket_changes = bucket_changes(*base.hotspots, *head.hotspots);
}

void add_routes(const Run& run, const Rule& rule, Comparison& comparison) {
    comparison.requests = compare_routes(comparison, run.conditions.requests, *run.server(comparison.base),
                                         *run.server(comparison.head), rule);
    if (rule.question != Question::verdict) return;
    const RouteDecision decision =
        decide_with_routes({*comparison.verdict, comparison.decided_by}, comparison, rule.decide_by);
    comparison.verdict = decision.verdict;
    comparison.decided_by = decision.decided_by;
    comparison.decided_by_request = decision.request;
}

}  // namespace

Analysis analyse(const RunSamples& samples, const Rule& rule) {
    Analysis analysis{{samples.profile, samples.point, samples.conditions, rule}};
    Run& run = analysis.run;
    std::vector<Problem>& problems = analysis.problems;
    for (const ServerSamples& server : samples.servers) {
        summarize_counts(run.servers.emplace_back(ServerResult{server}), problems);
        summarize_checks(run.servers.back());
    }
    for (const ComparisonSamples& each : samples.comparisons) {
        Comparison& comparison = run.comparisons.emplace_back(
            summarize_pairs(each, *run.server(each.base), *run.server(each.head), rule));
        add_routes(run, rule, comparison);
    }
    add_route_timings(run);
    if (rule.question == Question::layers || rule.question == Question::verdict) add_figures_from_pairs(run);
    for (ServerResult& server : run.servers) summarize_server(server, run.conditions, problems);
    for (Comparison& comparison : run.comparisons) {
        compare_servers(run, comparison);
        note_doubts_about_cpu(comparison, problems);
        note_latency_at_rate(comparison, problems);
    }

    switch (rule.question) {
        case Question::figures: break;
        case Question::layers:
            run.layers = layers_of(run);
            note_what_cpu_misses(run, problems);
            note_beaten_ceiling(run, problems);
            note_limited_rungs(run, problems);
            break;
        case Question::verdict:
            analysis.verdict = run.comparisons.at(0).verdict;
            note_limited_generator(run.comparisons.at(0), problems);
            note_growth(run, problems);
            run.comparisons[0].why = why_of(run);
            break;
        case Question::budgets:
            run.checks = check_budgets(run, rule, problems);
            analysis.verdict = verdict_on_checks(run.checks);
            break;
        case Question::calibration: analysis.calibration = calibrate(samples, rule.seed); break;
        case Question::capacity:
            summarize_capacities(run, rule.limits, problems);
            for (Comparison& comparison : run.comparisons) {
                judge_capacities(run, rule, comparison);
                analysis.verdict = comparison.verdict;
            }
            break;
    }
    label_latencies(run);
    for (Problem& problem : problems) {
        problem.profile = run.profile;
        problem.point = describe_point(run.point);
    }
    return analysis;
}

void add_analysis(Result& result, Analysis analysis) {
    result.runs.push_back(std::move(analysis.run));
    for (Problem& problem : analysis.problems) add_problem(result.problems, std::move(problem));
    if (analysis.calibration) result.calibration = analysis.calibration;
    if (analysis.verdict)
        result.verdict = result.verdict ? combine({*result.verdict, *analysis.verdict}) : analysis.verdict;
}

}  // namespace layerbench
