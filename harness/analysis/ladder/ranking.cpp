#include "harness/analysis/ladder/ranking.hpp"

#include <cmath>
#include <numeric>

#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/rotations/timings.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/analysis/verdict/votes.hpp"

namespace layerbench {
namespace {

/// By how much one candidate is behind another.
struct Gap {
    Vote vote;
    std::optional<Ratio> ratio;

    [[nodiscard]] bool is_proven() const { return vote.is_confirmed && vote.interval.low > 0; }

    /// The estimate says on which side of the margin it lies. The interval must bear that out to within half
    /// a margin, since no time would tell for a gap that is the margin itself.
    [[nodiscard]] bool is_wide() const {
        return vote.is_confirmed && vote.estimate > vote.margin && vote.interval.low > vote.margin / 2;
    }

    [[nodiscard]] bool is_narrow() const {
        return std::abs(vote.estimate) <= vote.margin &&
               std::max(vote.interval.high, -vote.interval.low) < 1.5 * vote.margin;
    }
};

/// Every candidate against every other, by their places among the run's servers.
class Gaps {
public:
    explicit Gaps(const Run& run) : run_{run}, metric_{ranked_metric(*run.rule)}, count_{run.servers.size()} {
        const double z = Deviations::at_each_look(std::max<std::size_t>(count_ * (count_ - 1) / 2, 1), 2).cpu;
        gaps_.resize(count_ * count_);
        for (std::size_t first = 0; first < count_; ++first) {
            for (std::size_t second = first + 1; second < count_; ++second) {
                const Gap gap = measured(run.servers[first], run.servers[second], z);
                gaps_[first * count_ + second] = gap;
                gaps_[second * count_ + first] = reversed(gap);
            }
        }
    }

    /// How far `second` is behind `first`.
    [[nodiscard]] const Gap& of(std::size_t first, std::size_t second) const {
        return gaps_[first * count_ + second];
    }

    [[nodiscard]] bool is_settled(std::size_t one, std::size_t other) const {
        return one == other || of(one, other).is_wide() || of(other, one).is_wide() ||
               of(one, other).is_narrow();
    }

    /// Candidates drop out, so no one figure holds for all. The best is the one that is ahead of most.
    [[nodiscard]] std::vector<std::size_t> best_first() const {
        std::vector<std::pair<std::size_t, double>> leads(count_);
        for (std::size_t own = 0; own < count_; ++own) {
            for (std::size_t other = 0; other < count_; ++other) {
                leads[own].first += of(own, other).vote.estimate > 0 ? 1 : 0;
                leads[own].second += of(own, other).vote.estimate;
            }
        }
        std::vector<std::size_t> order(count_);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater{}, [&](std::size_t own) { return leads[own]; });
        return order;
    }

private:
    static Gap reversed(Gap gap) {
        gap.vote.estimate = -gap.vote.estimate;
        gap.vote.interval = {-gap.vote.interval.high, -gap.vote.interval.low};
        if (!gap.ratio) return gap;
        gap.ratio->value = 1 / gap.ratio->value;
        if (auto& interval = gap.ratio->interval) interval = {1 / interval->high, 1 / interval->low};
        return gap;
    }

    [[nodiscard]] Gap measured(const ServerResult& first, const ServerResult& second, double z) const {
        return metric_.is_timing() ? timed(first, second, z) : counted(first, second, z);
    }

    /// The finalists were chosen for what they showed before the final, so that has no say between them.
    [[nodiscard]] Gap timed(const ServerResult& first, const ServerResult& second, double z) const {
        auto logs = log_ratios(run_, first, second, {metric_});
        if (const auto& final = run_.final;
            final && std::set{first.name, second.name} == std::set{final->winner, final->runner_up}) {
            std::fill_n(logs.begin(), std::min(final->first_rotation, logs.size()), std::nullopt);
            z = Deviations::at_each_look(1, 2).cpu;
        }
        const Contrast contrast = contrast_of_rotations(logs, metric_, run_.plan.value(), z);
        if (!contrast.paired) return {};
        return {timing_vote(metric_, contrast, run_.rule->cpu_margin), contrast.paired};
    }

    [[nodiscard]] Gap counted(const ServerResult& first, const ServerResult& second, double z) const {
        const Contrasts rows = metric_.is_count() ? count_differences(first.metrics, second.metrics)
                                                  : check_differences(first, second, z);
        const auto was = value_of(first.metrics, metric_);
        const auto is = value_of(second.metrics, metric_);
        if (!was || !is || !rows.contains(metric_)) return {};
        Gap gap{difference_vote(metric_, rows.at(metric_)).value_or(Vote{.estimate = *is - *was})};
        if (*was <= 0 || *is <= 0) return gap;
        gap.ratio = {*is / *was};
        if (const auto& ends = rows.at(metric_).differences; ends && *was + ends->low > 0)
            gap.ratio->interval = {1 + ends->low / *was, 1 + ends->high / *was};
        return gap;
    }

    const Run& run_;
    Metric metric_;
    std::size_t count_;
    std::vector<Gap> gaps_;
};

/// A place ends where the next candidate is beyond the margin from the best in it, and all before are proven
/// to be ahead of all after. So places never give a wrong order.
bool starts_place(const Gaps& gaps, const std::vector<std::size_t>& order, std::size_t best_in_place,
                  std::size_t next) {
    for (std::size_t before = 0; before < next; ++before) {
        for (std::size_t after = next; after < order.size(); ++after) {
            if (!gaps.of(order[before], order[after]).is_proven()) return false;
        }
    }
    return gaps.of(order[best_in_place], order[next]).is_wide();
}

std::optional<Verdict> verdict_in(Metric metric, const Contrast& row) {
    if (!metric.is_timing()) {
        const auto vote = difference_vote(metric, row);
        return vote ? std::optional{vote->verdict()} : std::nullopt;
    }
    if (!row.paired || row.client_bound) return std::nullopt;
    return timing_vote(metric, row, std::max(metric->margin, default_margin)).verdict();
}

}  // namespace

void rank_candidates(Run& run) {
    const Gaps gaps{run};
    const std::vector<std::size_t> order = gaps.best_first();
    const ServerResult& first = run.servers[order.front()];
    const Metric metric = ranked_metric(*run.rule);
    run.comparisons.clear();
    for (std::size_t at = 0, best_in_place = 0; at < order.size(); ++at) {
        const ServerResult& own = run.servers[order[at]];
        if (at > 0 && starts_place(gaps, order, best_in_place, at)) best_in_place = at;
        const std::optional<Ratio> ratio =
            at == 0 ? Ratio{1, Interval{1, 1}} : gaps.of(order.front(), order[at]).ratio;
        Placing& placing =
            run.ranking.emplace_back(Placing{own.name, static_cast<unsigned>(best_in_place + 1)});
        if (ratio) placing.ratio = ratio->value;
        if (ratio && ratio->interval)
            std::tie(placing.low, placing.high) = std::pair{ratio->interval->low, ratio->interval->high};
        if (at == 0) continue;

        Comparison& comparison = run.comparisons.emplace_back(contrast_servers(run, {first.name, own.name}));
        comparison.metrics.merge(check_differences(first, own, Deviations::at_one_look().other));
        if (!metric.is_timing() || !ratio) continue;
        comparison.metrics[metric].paired = ratio;
        comparison.metrics[metric].margin = run.rule->cpu_margin;
    }
    for (std::size_t at = 0; at < order.size(); ++at) {
        for (std::size_t other = 0; other < order.size(); ++other) {
            if (run.ranking[other].place == run.ranking[at].place &&
                !gaps.is_settled(order[at], order[other]))
                run.ranking[at].settled = false;
        }
    }
}

void add_trades(Run& run) {
    for (Placing& placing : run.ranking) {
        const Comparison* own = run.comparison(placing.name);
        if (own == nullptr) continue;
        for (const auto& [metric, row] : own->metrics) {
            if (metric == ranked_metric(*run.rule) || metric->votes != Votes::always ||
                metric->unit == Unit::bytes)
                continue;
            const auto verdict = verdict_in(metric, row);
            if (verdict == Verdict::better) placing.wins_in.push_back(metric);
            if (verdict == Verdict::worse) placing.loses_in.push_back(metric);
        }
    }
}

std::set<std::string> still_contested(const Run& run, bool only_at_top) {
    const Gaps gaps{run};
    const std::size_t first = gaps.best_first().front();
    std::set<std::string> names;
    for (std::size_t own = 0; own < run.servers.size(); ++own) {
        for (std::size_t other = 0; other < run.servers.size(); ++other) {
            const bool is_behind = gaps.of(first, own).is_wide() || gaps.of(first, other).is_wide();
            if (!gaps.is_settled(own, other) && !(only_at_top && is_behind))
                names.insert(run.servers[own].name);
        }
    }
    return names;
}

}  // namespace layerbench
