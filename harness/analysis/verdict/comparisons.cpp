#include "harness/analysis/verdict/comparisons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/rotations/long_pairs.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

Method method_of(const ComparisonSamples& samples) {
    return samples.plan.value().alone ? Method::turns : Method::pairs;
}

/// Without a voting there is no verdict, and each interval stands alone at 99%.
Judgement judge_timings(const ComparisonSamples& samples, const std::optional<Voting>& voting) {
    const std::vector<PairRatios> ratios = ratios_of(samples.pairs);
    if (voting) {
        return judge(
            *voting, ratios,
            plan_checkpoints(samples.planned_pairs.value_or(0), voting->alpha(), samples.pairs_for_rare_costs)
                .z);
    }
    // Steps between the controls are differences, so all of them must be read in the same way.
    const bool is_control = samples.rotated && samples.head != subject_name();
    Contrasts contrasts =
        estimate(ratios, std::nullopt, default_margin, is_control ? Overruling::never : Overruling::allowed);
    if (auto& cpu = contrasts[Metric::cpu_ns_per_request].paired; cpu && !is_control)
        cpu->untrimmed =
            untrimmed_cpu(ratios, cut_like(samples.long_pairs, *samples.plan), two_sided_z(0.01));
    return {{}, std::move(contrasts)};
}

/// Adds the timings' contrasts. Returns what they decide, if the rule asks.
std::optional<Decision> add_timings(const ServerResult& base, const ServerResult& head, const Rule& rule,
                                    Comparison& comparison) {
    std::optional<Voting> voting = voting_for(rule, base, head);
    if (voting) voting->more_totals = cut_like(comparison.long_pairs, *comparison.plan);
    Judgement judgement = judge_timings(comparison, voting);
    if (const auto more = more_pairs_needed(judgement); voting && more)
        comparison.more_seconds_needed = *more * comparison.seconds_per_pair.value_or(0);
    for (auto& [metric, contrast] : judgement.metrics) contrast.method = method_of(comparison);
    for (const ServerResult* side : {&base, &head}) {
        if (!side->cpu_unavailable.empty())
            judgement.metrics[Metric::cpu_ns_per_request].unavailable = side->cpu_unavailable;
    }
    comparison.metrics.merge(judgement.metrics);
    return voting ? std::optional<Decision>{judgement} : std::nullopt;
}

/// Where timing was not asked for, counts and checks can find a change, but not that there is none.
Decision decide_with_all(std::optional<Decision> by_timings, const ServerResult& base,
                         const ServerResult& head, const Rule& rule, Comparison& comparison) {
    Contrasts& contrasts = comparison.metrics;
    add_count_votes(base.metrics, head.metrics, contrasts);
    for (auto& [metric, contrast] : check_differences(base, head)) contrasts[metric] = std::move(contrast);
    for (const Metric metric : rule.ignored) {
        if (contrasts.contains(metric))
            std::swap(contrasts[metric].verdict, contrasts[metric].ignored_verdict);
    }
    const Decision by_counts =
        decide_with_counts(by_timings.value_or(Decision{Verdict::same}), contrasts, rule.decide_by);
    const Decision decision = decide_with_checks(by_counts, contrasts, rule.decide_by);
    return !by_timings && decision.verdict == Verdict::same ? Decision{} : decision;
}

/// A server's figure, given the base's.
Figure figure_beside(const Figure& base, const Run& run, const std::string& server, Metric metric) {
    const Comparison* own = run.comparison(server);
    if (own == nullptr || !own->metrics.contains(metric)) return base;
    if (is_scaled_to_base(run, metric)) return base.value ? scaled_figure(*own, metric, *base.value) : base;
    return own_figure(own->pairs, Side::head, metric, method_of(*own), own->metrics.at(metric).unavailable);
}

}  // namespace

Comparison summarize_pairs(const ComparisonSamples& samples, const ServerResult& base,
                           const ServerResult& head, const Rule& rule) {
    Comparison comparison{samples};
    comparison.metrics = count_differences(base.metrics, head.metrics);
    std::optional<Decision> decision =
        samples.plan ? add_timings(base, head, rule, comparison) : std::nullopt;
    if (rule.question == Question::verdict) {
        decision = decide_with_all(decision, base, head, rule, comparison);
        comparison.changed_sites = changed_sites(base.sites, head.sites);
    }
    if (!decision) return comparison;
    comparison.verdict = decision->verdict;
    comparison.decided_by = decision->decided_by;
    return comparison;
}

bool is_scaled_to_base(const Run& run, Metric metric) {
    const bool holds_waiting = metric == Metric::requests_per_second || metric->percentile > 0;
    return !holds_waiting || run.rule.value().question != Question::layers;
}

// The host's speed moves between comparisons, so every head is put on one figure for the base.
void add_figures_from_pairs(Run& run) {
    const Comparison& first = run.comparisons.at(0);
    std::vector<Pair> all;
    for (const Comparison& comparison : run.comparisons)
        all.insert(all.end(), comparison.pairs.begin(), comparison.pairs.end());

    for (const Metric metric : paired_metrics()) {
        if (!first.metrics.contains(metric)) continue;
        const Contrast& contrast = first.metrics.at(metric);
        const bool by_volleys = contrast.paired && contrast.paired->is_from_volleys();
        const Figure base =
            by_volleys
                ? spread_figure(cpu_in_volleys(all, Side::base), method_of(first), contrast.unavailable)
                : own_figure(all, Side::base, metric, method_of(first), contrast.unavailable);
        for (ServerResult& server : run.servers)
            server.metrics[metric] = figure_beside(base, run, server.name, metric);
    }
    for (ServerResult& server : run.servers) {
        const Comparison* own = run.comparison(server.name);
        server.dependency_cpu_ns_per_request = own == nullptr
                                                   ? dependency_cpu_per_request(all, Side::base)
                                                   : dependency_cpu_per_request(own->pairs, Side::head);
    }
}

void note_doubts_about_cpu(const Comparison& comparison, std::vector<Problem>& problems) {
    const auto found = comparison.metrics.find(Metric::cpu_ns_per_request);
    if (found == comparison.metrics.end() || !found->second.paired) return;
    const PairedRatio& cpu = *found->second.paired;
    const auto note = [&](ProblemCode code, std::string message) {
        problems.push_back({.code = code, .server = comparison.head, .message = std::move(message)});
    };
    const auto percent = [](const Ratio& ratio) { return (ratio.value - 1) * 100; };
    if (cpu.overrules_volleys())
        note(ProblemCode::overruled, why_volleys_were_overruled(*cpu.readings, Afterwards::kept_the_pairs));
    if (comparison.verdict == Verdict::inconclusive) return;

    if (comparison.verdict && cpu.readings && cpu.readings->check == VolleyCheck::unsure) {
        note(ProblemCode::readings_differ,
             fmt::format("The size of the change in CPU may depend on the cache: volleys read {:+.1f}%, and "
                         "sustained load {:+.1f}%. "
                         "A longer --max-time would tell whether that is chance.",
                         percent(cpu.readings->volleys), percent(cpu.readings->sustained)));
    }
    const bool has_changed =
        found->second.verdict == Verdict::worse || found->second.verdict == Verdict::better;
    if (const auto spread = spread_between_processes(ratios_of(comparison.pairs));
        spread && has_changed && cpu.is_from_volleys()) {
        note(ProblemCode::readings_differ,
             fmt::format("The change in CPU varies by about {:.0f}% from one process to the next, as one "
                         "does that depends on the cache. "
                         "Expect another size on another CPU.",
                         *spread * 100));
    }
    const double leeway = found->second.margin.value_or(default_margin) + 0.2 * std::abs(std::log(cpu.value));
    if (is_muffled_by_generator(comparison.metrics, leeway)) {
        const std::string lesson =
            only_sleep_could_hide(ratios_of(comparison.pairs), cpu)
                ? fmt::format("For a busy server, expect {:+.1f}%.", percent(cpu))
                : fmt::format("That may be why volleys read {:+.1f}%, but so may contention or the cache.",
                              percent(cpu));
        note(ProblemCode::readings_differ,
             fmt::format("Under sustained load its CPU/request is only {:+.1f}% against {}'s. The generator "
                         "was the limit there, and a server that outruns it spends its spare time on waking "
                         "up. {}",
                         percent(cpu.readings->sustained), comparison.base, lesson));
    } else if (hides_rare_cost(found->second, leeway)) {
        note(ProblemCode::readings_differ,
             fmt::format("With nothing left out as wild, its CPU/request is {:+.1f}% against {}'s, not "
                         "{:+.1f}%. One of them has a rare, "
                         "large cost or works between requests, or the host is very noisy.",
                         percent(*cpu.untrimmed), comparison.base, percent(cpu)));
    }
    const bool approves = comparison.verdict == Verdict::same || comparison.verdict == Verdict::better;
    if (approves && comparison.pairs.size() < comparison.pairs_for_rare_costs) {
        note(ProblemCode::out_of_time, fmt::format("There was time for {} of the {} pairs that it takes to "
                                                   "meet a rare, large cost, such as an occasional "
                                                   "flush, so one could have been missed. Raise --max-time.",
                                                   comparison.pairs.size(), comparison.pairs_for_rare_costs));
    }
}

void note_limited_rungs(const Run& run, std::vector<Problem>& problems) {
    for (const ServerResult& server : run.servers) {
        if (!server.turns.empty()) continue;
        const Comparison* own = run.comparison(server.name);
        const std::vector<PairRatios> pairs =
            ratios_of((own != nullptr ? *own : run.comparisons.at(0)).pairs);
        const auto limited = own != nullptr ? &PairRatios::head_client_bound : &PairRatios::base_client_bound;
        if (std::ranges::count(pairs, true, limited) * 2 <= std::ssize(pairs)) continue;
        problems.push_back(
            {.code = ProblemCode::client_bound,
             .server = server.name,
             .message = "The generator was the limit here, not the server. Compare CPU/request."});
    }
}

void note_limited_generator(const Comparison& comparison, std::vector<Problem>& problems) {
    if (!comparison.plan || !comparison.metrics.at(Metric::requests_per_second).client_bound) return;
    problems.push_back(
        {.code = ProblemCode::client_bound,
         .message =
             "The generator was the limit, so req/s is no measure of the faster side. Compare CPU/request."});
}

}  // namespace layerbench
