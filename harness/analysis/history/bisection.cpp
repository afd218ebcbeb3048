#include "harness/analysis/history/bisection.hpp"

#include <bit>
#include <span>

#include "harness/analysis/history/shifts.hpp"

namespace layerbench {
namespace {

/// After so many commits of one stretch have failed, it is given as a range.
constexpr unsigned most_failures_in_stretch = 8;

/// A stretch of one line, by the places of its ends.
struct Span {
    const Line& line;
    std::size_t low;
    std::size_t high;
    Contrasts rows;
    std::string before_merge;  ///< Within a merge: the commit of the main line that this was merged into.
};

bool is_finding(const Contrast& row) {
    return row.verdict == Verdict::worse || row.verdict == Verdict::better;
}

bool shows(const Contrasts& rows, Metric metric, std::optional<Verdict> verdict) {
    return rows.contains(metric) && rows.at(metric).verdict == verdict;
}

class Bisection {
public:
    Bisection(const Line& line, const Comparison& ends, Prober& prober)
        : line_{line}, ends_{ends}, prober_{prober} {}

    /// Counts and laps are cheap, so one search follows them together. Any other finding gets a search of its
    /// own, unless a commit that was found shows it too.
    Bisected run() {
        const Metric cpu = Metric::cpu_ns_per_request;
        Signal cheap{{cpu}};
        for (const auto& [metric, row] : ends_.metrics) {
            if (is_finding(row) && (metric.is_count() || metric->timed == Timed::in_laps))
                cheap.metrics.insert(metric);
        }
        levels_ = {{0, 0},
                   {line_.size() - 1,
                    std::log(ends_.metrics.contains(cpu) ? ends_.metrics.at(cpu).ratio().value_or(1) : 1)}};
        follow(cheap);
        follow_unexplained({}, cheap);
        for (const RouteComparison& route : ends_.requests) follow_unexplained(route.name, {});

        std::ranges::stable_sort(changes_, {}, &Change::place);
        Bisected found{std::move(changes_)};
        for (const auto& [place, log] : levels_) found.levels.push_back({line_[place], place, std::exp(log)});
        return found;
    }

private:
    void follow(const Signal& signal) {
        signal_ = signal;
        search({line_, 0, line_.size() - 1, rows_in(ends_, signal.route)}, 0);
    }

    void follow_unexplained(const std::string& route, const Signal& followed) {
        const Contrasts rows = rows_in(ends_, route);
        for (const auto& named : rows) {
            const Metric metric = named.first;
            const auto verdict = named.second.verdict;
            if (!is_finding(named.second) || followed.metrics.contains(metric)) continue;
            const bool is_of_speed = metric->unit == Unit::nanoseconds || metric->unit == Unit::per_second;
            const bool goes_with_cpu = is_of_speed &&
                                       shows(ends_.metrics, Metric::cpu_ns_per_request, verdict) &&
                                       metric.is_timing();
            const auto explains = [&](const Change& change) {
                return shows(rows_in(change, route), metric, verdict);
            };
            if (!goes_with_cpu && std::ranges::none_of(changes_, explains)) follow({{metric}, route, true});
        }
    }

    [[nodiscard]] bool any_has_moved(const Contrasts& rows) const {
        return std::ranges::any_of(signal_.metrics, [&](Metric metric) {
            return rows.contains(metric) && has_moved(metric, rows.at(metric));
        });
    }

    [[nodiscard]] std::size_t builds_for(const Span& span) const {
        return any_has_moved(span.rows) ? std::bit_width(span.high - span.low - 1) : 0;
    }

    /// `later` builds are known to be waiting for the stretches after this one.
    void search(const Span& span, std::size_t later) {
        if (!any_has_moved(span.rows)) return;
        prober_.expect(later + builds_for(span));
        const Line& line = span.line;
        for (unsigned failures = 0; failures < most_failures_in_stretch; ++failures) {
            const std::optional<std::size_t> middle = next_to_try(span);
            if (!middle) break;
            const auto first = prober_.look(line[span.low], line[*middle], signal_, line[span.high]);
            const auto second = !first ? std::nullopt
                                : signal_.is_dear && !any_has_moved(*first)
                                    ? std::optional{span.rows}
                                    : prober_.look(line[*middle], line[span.high], signal_, line[span.low]);
            if (!second) {
                unusable_.insert(line[*middle]);
                continue;
            }
            const Span before{line, span.low, *middle, *first, span.before_merge};
            const Span after{line, *middle, span.high, *second, span.before_merge};
            add_level(before, after);
            search(before, later + builds_for(after));
            return search(after, later);
        }
        if (!is_explained_within_merge(span, later)) blame(span);
    }

    /// The middle of the widest gap between the ends and the commits that have failed.
    [[nodiscard]] std::optional<std::size_t> next_to_try(const Span& span) const {
        std::optional<std::size_t> middle;
        std::size_t widest = 1;
        for (std::size_t from = span.low, to = from + 1; to <= span.high; ++to) {
            if (to < span.high && !unusable_.contains(span.line[to])) continue;
            if (to - from > widest) std::tie(widest, middle) = std::pair{to - from, (from + to) / 2};
            from = to;
        }
        return middle;
    }

    /// Each half says where the middle lies. The one that is surer has more of a say, and the ends stay put.
    void add_level(const Span& before, const Span& after) {
        const Metric cpu = Metric::cpu_ns_per_request;
        if (&before.line != &line_ || signal_.is_dear || !before.rows.contains(cpu) ||
            !after.rows.contains(cpu))
            return;
        const auto first = vote_in(cpu, before.rows.at(cpu));
        const auto second = vote_in(cpu, after.rows.at(cpu));
        if (!first || !second) return;
        const auto weight_of = [](const Vote& vote) {
            return std::pow(std::clamp(vote.interval.high - vote.interval.low, 1e-4, 10.0), -2);
        };
        const double share = weight_of(*first) / (weight_of(*first) + weight_of(*second));
        const auto level_at = [&](std::size_t place) {
            return std::prev(levels_.upper_bound(place))->second;
        };
        levels_[before.high] = share * (level_at(before.low) + first->estimate) +
                               (1 - share) * (level_at(after.high) - second->estimate);
    }

    /// Searches the commits that a merge brought in. If they leave much of its change over, the merge did
    /// that.
    bool is_explained_within_merge(const Span& span, std::size_t later) {
        const std::string& merge = span.line[span.high];
        const Line parents = prober_.parents(merge);
        if (parents.size() != 2) return false;
        const std::string& before_merge = span.before_merge.empty() ? parents[0] : span.before_merge;
        Line branch = prober_.first_parents(parents[1], {parents[0], before_merge});
        if (branch.empty()) return !span.before_merge.empty();  // It brought the main line into the branch.
        const Line forked_from = prober_.parents(branch.front());
        if (forked_from.empty()) return false;
        branch.insert(branch.begin(), forked_from.front());
        const auto rows = prober_.look(branch.front(), branch.back(), signal_, {});
        if (!rows) return false;

        const std::size_t known = changes_.size();
        const bool was_searched = std::ranges::count(changes_, merge, &Change::merge) > 0;
        search({branch, 0, branch.size() - 1, *rows, before_merge}, later);
        const std::span<Change> found = std::span{changes_}.subspan(known);
        if (!was_searched && (found.empty() || leaves_much_over(span.rows, found))) {
            changes_.resize(known);
            return false;
        }
        for (Change& change : found) std::tie(change.merge, change.place) = std::tie(merge, span.high);
        return true;
    }

    [[nodiscard]] bool leaves_much_over(const Contrasts& rows, std::span<const Change> found) const {
        return std::ranges::any_of(signal_.metrics, [&](Metric metric) {
            if (!rows.contains(metric) || !has_moved(metric, rows.at(metric))) return false;
            std::vector<Contrast> parts;
            for (const Change& change : found) parts.push_back(rows_in(change, signal_.route)[metric]);
            const Vote left = vote_in(metric, left_of(rows.at(metric), parts)).value();
            return std::abs(left.estimate) >
                   std::max(left.margin, std::abs(vote_in(metric, rows.at(metric))->estimate) / 2);
        });
    }

    void blame(const Span& span) {
        const Line& line = span.line;
        if (std::ranges::count(changes_, line[span.high], &Change::commit) > 0) return;
        std::optional<Change> change = prober_.confirm(line[span.low], line[span.high]);
        if (!change || change->verdict == Verdict::same || change->verdict == Verdict::inconclusive) return;
        change->place = span.high;
        if (span.high - span.low > 1)
            change->suspects = {line.begin() + static_cast<std::ptrdiff_t>(span.low + 1),
                                line.begin() + static_cast<std::ptrdiff_t>(span.high + 1)};
        changes_.push_back(std::move(*change));
    }

    const Line& line_;
    const Comparison& ends_;
    Prober& prober_;
    Signal signal_;
    std::vector<Change> changes_;
    std::map<std::size_t, double>
        levels_;  ///< By place: the logarithm of CPU per request, from the old end's.
    std::set<std::string> unusable_;
};

}  // namespace

Bisected bisect(const Line& line, const Comparison& ends, Prober& prober) {
    return Bisection{line, ends, prober}.run();
}

}  // namespace layerbench
