#include "harness/analysis/analyse.hpp"

#include <algorithm>

#include "harness/analysis/capacity/capacity.hpp"
#include "harness/analysis/capacity/capacity_verdict.hpp"
#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/gate/budget_checks.hpp"
#include "harness/analysis/ladder/layers.hpp"
#include "harness/analysis/ladder/own_steps.hpp"
#include "harness/analysis/ladder/ranking.hpp"
#include "harness/analysis/ladder/recovery.hpp"
#include "harness/analysis/ladder/turns.hpp"
#include "harness/analysis/latency.hpp"
#include "harness/analysis/profile/buckets.hpp"
#include "harness/analysis/profile/why.hpp"
#include "harness/analysis/rotations/calibration.hpp"
#include "harness/analysis/rotations/timings.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/analysis/verdict/votes.hpp"

namespace layerbench {
namespace {

/// What follows from one server's samples alone. A figure that rotations gave is replaced by the turns',
/// but for CPU per request, which rotations resolve better.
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

void name_routes(ServerResult& server, const Conditions& conditions) {
    server.requests.resize(std::max(server.requests.size(), conditions.requests.size()));
    for (std::size_t route = 0; route < conditions.requests.size(); ++route) {
        server.requests[route].name = conditions.requests[route].name;
        server.requests[route].share = conditions.requests[route].share;
    }
}

void decide_on_budgets(const Run& run, const Rule& rule, Comparison& comparison) {
    if (!comparison.rotations || !rule.budgets.contains(comparison.head)) return;
    std::vector<Verdict> verdicts;
    for (const auto& [metric, budget] : rule.budgets.at(comparison.head).metrics) {
        if (!metric.is_timing()) continue;
        Decision decision = decide_on_timing(budget, metric, run, comparison.head);
        verdicts.push_back(decision.verdict);
        comparison.open.merge(decision.open);
    }
    comparison.verdict = combine(verdicts);
}

}  // namespace

Analysis analyse(const RunSamples& samples, const Rule& rule) {
    Analysis analysis{{samples.profile, samples.point, samples.conditions, rule}};
    Run& run = analysis.run;
    run.plan = samples.plan;
    run.seconds_in_laps = samples.seconds_in_laps;
    run.interrupt_ns_per_request = samples.interrupt_ns_per_request;
    run.final = samples.final;
    std::vector<Problem>& problems = analysis.problems;
    for (const ServerSamples& server : samples.servers) {
        summarize_counts(run.servers.emplace_back(ServerResult{server}), problems);
        summarize_checks(run.servers.back());
        name_routes(run.servers.back(), run.conditions);
    }
    for (const ComparisonSamples& each : samples.comparisons)
        run.comparisons.push_back(contrast_servers(run, each));
    if (rule.question == Question::ranking) rank_candidates(run);
    if (run.plan) add_figures_from_rotations(run);
    for (ServerResult& server : run.servers) summarize_server(server, run.conditions, problems);
    for (Comparison& comparison : run.comparisons) compare_servers(run, comparison);
    note_limits_of_load(run, problems);

    switch (rule.question) {
        case Question::figures: break;
        case Question::ranking: add_trades(run); break;
        case Question::layers:
            run.layers = layers_of(run);
            note_what_cpu_misses(run, problems);
            note_beaten_ceiling(run, problems);
            note_reply_sizes(run, problems);
            break;
        case Question::verdict:
            decide(run, rule, run.comparisons.at(0));
            analysis.verdict = run.comparisons[0].verdict;
            run.comparisons[0].more_seconds_needed = more_seconds_needed(run, run.comparisons[0]);
            note_growth(run, problems);
            note_client_trouble(run, problems);
            note_relink(run, problems);
            run.comparisons[0].why = why_of(run);
            break;
        case Question::budgets:
            for (Comparison& comparison : run.comparisons) decide_on_budgets(run, rule, comparison);
            run.checks = check_budgets(run, rule, problems);
            analysis.verdict = verdict_on_checks(run.checks);
            break;
        case Question::calibration: analysis.calibration = calibrate(run, rule.seed); break;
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
