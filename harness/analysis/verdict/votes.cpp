#include "harness/analysis/verdict/votes.hpp"

#include <algorithm>

#include "harness/analysis/rotations/timings.hpp"
#include "harness/analysis/verdict/accepted.hpp"
#include "harness/analysis/verdict/thresholds.hpp"

namespace layerbench {
namespace {

bool is_ignored(Metric metric, const Rule& rule) {
    return std::ranges::count(rule.ignored, metric) > 0;
}

bool may_vote(Metric metric, const Rule& rule) {
    return metric->votes == Votes::always ||
           (metric->votes == Votes::when_chosen && metric == rule.decide_by);
}

/// Under load, a route's latency is mostly the queue that all routes share, so it has no vote.
std::optional<double> margin_in_route(Metric metric) {
    if (metric == Metric::cpu_ns_per_request) return thresholds::route_cpu_margin;
    if (metric == Metric::unloaded_latency_p50_us) return thresholds::route_latency_margin;
    return std::nullopt;
}

/// Volleys flatter a head that waits, or that puts work off. Sustained load then shows little of their gain.
bool is_flattered(const Contrasts& rows, const Rule& rule,
                  Metric under_load = Metric::sustained_cpu_ns_per_request) {
    const auto gain_in = [&](Metric metric) {
        return rows.contains(metric) ? -std::log(rows.at(metric).ratio().value_or(1)) : 0;
    };
    const double gain = gain_in(Metric::cpu_ns_per_request);
    return gain > std::log1p(rule.cpu_margin) &&
           gain_in(under_load) < gain * thresholds::least_gain_sustained;
}

/// Whether a gain could still be work that head has only put off.
bool may_put_work_off(const Run& run, const Comparison& comparison, const Rule& rule) {
    const ServerResult& base = *run.server(comparison.base);
    const ServerResult& head = *run.server(comparison.head);
    if (!rule.least_age_s || !base.cpu_unavailable.empty() || !head.cpu_unavailable.empty()) return false;
    const auto gains = gains_in_old_age(base, head);
    if (!gains) return true;
    const double outside_slices = gains->in_typical_slice - gains->in_all;
    return is_flattered(comparison.metrics, rule, Metric::lifetime_cpu_ns_per_request) ||
           outside_slices > std::max(gains->in_typical_slice * (1 - thresholds::least_gain_kept),
                                     std::log1p(Metric::sustained_cpu_ns_per_request->margin));
}

/// Whether the dependencies took on most of the CPU that head saved, by more than two instances of them
/// differ.
bool has_moved_work(const Figures& base, const Contrasts& rows, const Rule& rule) {
    const Metric own = Metric::cpu_ns_per_request;
    const Metric total = Metric::total_cpu_ns_per_request;
    if (rule.decide_by.value_or(total) != total || is_ignored(total, rule) || !value_of(base, own) ||
        !value_of(base, total) || !rows.contains(total))
        return false;
    // Both as shares of base's total.
    const double saved =
        (1 - rows.at(own).ratio().value_or(1)) * *value_of(base, own) / *value_of(base, total);
    const double kept = 1 - rows.at(total).ratio().value_or(1);
    return saved > 0 && saved - kept > total->margin && kept < saved * thresholds::least_gain_sustained;
}

/// A connection's cost is what is left once that of its request is taken off, and no client has one without
/// the other. So it has changed only by as much as its request has not changed the other way.
void offset_remainders(const Figures& base, Contrasts& rows) {
    const Metric cpu = Metric::cpu_ns_per_request;
    if (!rows.contains(cpu)) return;
    const double moved = value_of(base, cpu).value_or(0) * (rows.at(cpu).ratio().value_or(1) - 1);
    for (auto& [metric, row] : rows) {
        if (metric->checking.is_remainder && metric->unit == cpu->unit && row.least_seen &&
            moved * row.difference.value_or(0) < 0)
            *row.least_seen += std::abs(moved);
    }
}

/// Threads that run at the same time share caches and cores, so each request costs more. A side may be dearer
/// by as much as it serves more.
void offset_parallel_work(const Figures& base, Contrasts& rows) {
    const Metric cpu = Metric::scaled_cpu_ns_per_request;
    const Metric rate = Metric::scaled_requests_per_second;
    if (!rows.contains(cpu) || !rows.contains(rate) || !rows.at(cpu).least_seen) return;
    const double more = rows.at(rate).difference.value_or(0);
    if (more * rows.at(cpu).difference.value_or(0) > 0)
        *rows.at(cpu).least_seen += std::abs(more) / *value_of(base, rate) * *value_of(base, cpu);
}

/// Gathers the votes of one comparison, and enters each in its row.
class Poll {
public:
    Poll(const Run& run, const Rule& rule, const Comparison& comparison)
        : rule_{rule},
          base_{*run.server(comparison.base)},
          head_{*run.server(comparison.head)},
          is_flattered_{is_flattered(comparison.metrics, rule)} {}

    void add(Contrasts& rows, const std::string& route) {
        for (auto& [metric, row] : rows) {
            if (!may_vote(metric, rule_)) continue;
            std::optional<Vote> vote = !metric.is_timing() ? difference_vote(metric, row)
                                       : route.empty()     ? of_whole_load(metric, row)
                                                           : of_route(metric, row);
            if (!vote) continue;
            vote->route = route;
            if (is_flattered_ && metric->timed == Timed::in_laps && metric->unit == Unit::nanoseconds &&
                vote->verdict() == Verdict::better) {
                vote->is_confirmed = false;
                vote->awaits = Metric::sustained_cpu_ns_per_request;
            }
            // A check or a route that found nothing is not listed.
            const bool is_quiet = (metric.is_check() || (metric.is_timing() && !route.empty())) &&
                                  vote->verdict() == Verdict::same;
            if (!is_quiet) (is_ignored(metric, rule_) ? row.ignored_verdict : row.verdict) = vote->shown();
            if (!is_ignored(metric, rule_)) votes.push_back(*vote);
            if (metric.is_check() && row.ignored_verdict == Verdict::inconclusive) unconfirmed.insert(metric);
        }
    }

    std::vector<Vote> votes;
    std::set<Metric>
        unconfirmed;  ///< Findings that have no vote, and are still to be shown for what they are.

private:
    std::optional<Vote> of_route(Metric metric, Contrast& row) const {
        const auto least = margin_in_route(metric);
        if (!least) return std::nullopt;
        row.margin = std::max(*least, rule_.cpu_margin);
        return timing_vote(metric, row, *row.margin);
    }

    std::optional<Vote> of_whole_load(Metric metric, Contrast& row) const {
        const bool is_main = metric->is_main || metric == rule_.decide_by;
        if (!row.paired) {
            const bool is_overdue = is_main && (metric->unit != Unit::nanoseconds || can_read_cpu());
            return is_overdue ? std::optional{Vote{.metric = metric, .is_main = true}} : std::nullopt;
        }
        // A side that the generator held back is at least as fast as it looks.
        if (row.client_bound && is_client_bound(row.ratio() < 1 ? head_ : base_)) return std::nullopt;
        row.margin = margin_of(metric);
        Vote vote = timing_vote(metric, row, *row.margin);
        vote.is_main = is_main;
        // The host moves a tail at will, so only what its interval proves counts as found.
        vote.needs_proof = metric->percentile > 0.5 && !is_main;
        return vote;
    }

    [[nodiscard]] double margin_of(Metric metric) const {
        if (metric->percentile > 0 && metric == rule_.decide_by)
            return std::max(thresholds::chosen_latency_margin, rule_.cpu_margin);
        const double level = std::min(*value_of(base_.metrics, metric), *value_of(head_.metrics, metric));
        return std::max({metric->margin, rule_.cpu_margin, std::round(100 * metric->least / level) / 100});
    }

    [[nodiscard]] bool can_read_cpu() const {
        return base_.cpu_unavailable.empty() && head_.cpu_unavailable.empty();
    }

    const Rule& rule_;
    const ServerResult& base_;
    const ServerResult& head_;
    bool is_flattered_;
};

bool could_be_far_worse(const Contrasts& rows, const Rule& rule) {
    const Contrast& cpu = rows.at(Metric::cpu_ns_per_request);
    const Contrast& rate = rows.at(Metric::requests_per_second);
    const Contrast& sustained = rows.at(Metric::sustained_cpu_ns_per_request);
    return (sustained.verdict && sustained.ratio() >= 1 + thresholds::most_unsettled_loss) ||
           (!is_ignored(Metric::cpu_ns_per_request, rule) &&
            cpu.interval().value_or(unbounded).high >= 1 + thresholds::most_unsettled_loss) ||
           (rate.verdict && rate.interval().value_or(unbounded).low <= 1 - thresholds::most_unsettled_loss);
}

}  // namespace

std::size_t voters_in(const Rule& rule, std::size_t routes) {
    const auto is_voter = [&](Metric metric) {
        return !metric.is_count() && may_vote(metric, rule) &&
               (rule.with_dependencies || !metric->needs_dependencies) &&
               (metric.is_timing() || std::ranges::count(rule.checks, metric.check()) > 0);
    };
    const auto in_route = [](Metric metric) { return margin_in_route(metric).has_value(); };
    return std::ranges::count_if(Metric::all(), is_voter) +
           routes * std::ranges::count_if(Metric::all(), in_route);
}

Vote timing_vote(Metric metric, const Contrast& contrast, double margin) {
    Vote vote = vote_on_ratio(metric, contrast.paired.value(), margin);
    const double proven = std::abs(std::clamp(0.0, vote.interval.low, vote.interval.high));
    vote.is_confirmed = contrast.rotations >= thresholds::rotations_to_confirm ||
                        proven > vote.margin + std::log1p(thresholds::gross_change);
    return vote;
}

std::optional<Vote> difference_vote(Metric metric, const Contrast& contrast) {
    if (!contrast.differences) return std::nullopt;
    const double sign = metric->better == Better::bigger ? -1 : 1;
    const auto [low, high] =
        std::minmax({sign * contrast.differences->low, sign * contrast.differences->high});
    return Vote{.metric = metric,
                .estimate = sign * contrast.least_found.value_or(*contrast.difference),
                .interval = {low, high},
                .margin = contrast.least_seen.value_or(metric->margin - 1e-9),
                .is_confirmed = metric.is_count() || contrast.rotations >= metric->checking.passes};
}

void decide(const Run& run, const Rule& rule, Comparison& comparison) {
    offset_remainders(run.server(comparison.base)->metrics, comparison.metrics);
    offset_parallel_work(run.server(comparison.base)->metrics, comparison.metrics);
    Poll poll{run, rule, comparison};
    poll.add(comparison.metrics, {});
    for (RouteComparison& route : comparison.requests) poll.add(route.metrics, route.name);
    if (has_moved_work(run.server(comparison.base)->metrics, comparison.metrics, rule)) {
        poll.votes.push_back({.metric = Metric::total_cpu_ns_per_request, .bars_gain = true});
    } else if (may_put_work_off(run, comparison, rule)) {
        // Once a whole life has shown that, no other doubt is worth naming first.
        const Metric whole_life = Metric::lifetime_cpu_ns_per_request;
        poll.votes.insert(comparison.metrics.contains(whole_life) ? poll.votes.begin() : poll.votes.end(),
                          {.metric = whole_life, .bars_gain = true});
    }
    // Timings explain most, and counts least.
    std::ranges::stable_sort(poll.votes, {}, [](const Vote& vote) {
        return std::pair{vote.metric.is_count(), vote.metric.is_check()};
    });
    Decision decision = fold(poll.votes, rule.decide_by);
    // The other timings' margins are too wide to vouch for a change on their own.
    if (decision.verdict == Verdict::same && !comparison.metrics.at(Metric::cpu_ns_per_request).paired)
        decision = {Verdict::inconclusive, Metric::cpu_ns_per_request, {}, decision.open};
    comparison.verdict = decision.verdict;
    comparison.decided_by = decision.decided_by;
    comparison.decided_by_request = decision.route;
    comparison.open = decision.open;
    comparison.open.merge(poll.unconfirmed);
    if (is_loss(decision.verdict) && !rule.accepted.empty())
        hold_to_accepted(poll.votes, rule.accepted, run.server(comparison.base)->metrics, comparison);
    if (run.plan && decision.verdict == Verdict::inconclusive)
        comparison.could_be_far_worse = could_be_far_worse(comparison.metrics, rule);
}

}  // namespace layerbench
