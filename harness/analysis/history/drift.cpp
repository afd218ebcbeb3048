#include "harness/analysis/history/drift.hpp"

#include "harness/analysis/history/shifts.hpp"

namespace layerbench {
namespace {

/// A stretch is named if it has this share of the drift.
constexpr double least_share_of_drift = 0.1;

/// Neighbours that go the drift's way are joined, unless a change lies between them.
std::vector<CommitRange> stretches_of_drift(double drift, const std::vector<CommitLevel>& levels,
                                            const std::vector<Change>& changes) {
    const Metric cpu = Metric::cpu_ns_per_request;
    std::vector<CommitRange> stretches;
    for (std::size_t i = 1; i < levels.size(); ++i) {
        const CommitLevel& from = levels[i - 1];
        const CommitLevel& to = levels[i];
        const double ratio = to.cpu_ratio / from.cpu_ratio;
        const auto is_within = [&](const Change& change) {
            return change.place > from.place && change.place <= to.place;
        };
        if (std::log(ratio) / std::log(drift) < least_share_of_drift / 2 ||
            std::ranges::any_of(changes, is_within))
            continue;
        if (stretches.empty() || stretches.back().to != from.commit)
            stretches.push_back({.from = from.commit, .metrics = {{cpu, {.paired = Ratio{}}}}});
        CommitRange& last = stretches.back();
        last.to = to.commit;
        last.commits += to.place - from.place;
        last.metrics[cpu].paired->value *= ratio;
    }
    std::erase_if(stretches, [&](const CommitRange& each) {
        return std::log(*each.metrics.at(cpu).ratio()) / std::log(drift) < least_share_of_drift;
    });
    return stretches;
}

}  // namespace

void add_drift(const Comparison& ends, const std::vector<Change>& changes, History& history) {
    const Metric cpu = Metric::cpu_ns_per_request;
    for (const auto& [metric, row] : ends.metrics) {
        if (metric != cpu && row.verdict != Verdict::worse && row.verdict != Verdict::better) continue;
        std::vector<Contrast> parts;
        bool is_shown = false;
        for (const Change& change : changes) {
            if (!change.metrics.contains(metric)) continue;
            parts.push_back(change.metrics.at(metric));
            is_shown = is_shown || parts.back().verdict == row.verdict;
        }
        // Only CPU and counts are exact enough to be added up. Of the others, one that no commit shows is all
        // left.
        const bool adds_up = metric == cpu || metric.is_count();
        if (!adds_up && is_shown) continue;
        Contrast left = adds_up ? left_of(row, parts) : row;
        const auto vote = vote_in(metric, left);
        if (!vote || (metric != cpu && vote->leaning() == Verdict::same)) continue;
        left.verdict = vote->verdict();
        history.drift[metric] = left;
    }
    if (history.drift.contains(cpu)) {
        const Contrast& left = history.drift.at(cpu);
        const Interval interval = left.interval().value_or(unbounded);
        if (has_moved(cpu, left) && (interval.low > 1 || interval.high < 1))
            history.drift_stretches = stretches_of_drift(*left.ratio(), history.levels, changes);
    }
    for (std::size_t i = 1; i < history.levels.size(); ++i)
        history.longest_unsplit =
            std::max(history.longest_unsplit, history.levels[i].place - history.levels[i - 1].place);
}

}  // namespace layerbench
