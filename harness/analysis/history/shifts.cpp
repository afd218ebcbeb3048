#include "harness/analysis/history/shifts.hpp"

#include "harness/analysis/statistics.hpp"
#include "harness/analysis/verdict/votes.hpp"

namespace layerbench {
namespace {

/// A brief look may read a step too small, and a needless split costs less than a step that is missed.
constexpr double share_of_margin_to_split = 0.75;

}  // namespace

Contrasts rows_in(const Comparison& comparison, const std::string& route) {
    const auto own = std::ranges::find(comparison.requests, route, &RouteComparison::name);
    return route.empty() ? comparison.metrics : own == comparison.requests.end() ? Contrasts{} : own->metrics;
}

std::optional<Vote> vote_in(Metric metric, const Contrast& row) {
    if (!metric.is_timing()) return difference_vote(metric, row);
    if (!row.paired || !row.margin) return std::nullopt;
    return timing_vote(metric, row, *row.margin);
}

bool has_moved(Metric metric, const Contrast& row) {
    const auto vote = vote_in(metric, row);
    return vote && vote->verdict() != Verdict::same &&
           std::abs(vote->estimate) > share_of_margin_to_split * vote->margin;
}

/// The parts were measured in other processes than the whole, so their errors add as squares.
Contrast left_of(Contrast whole, const std::vector<Contrast>& parts) {
    const auto squared_error = [](const Contrast& row) {
        const auto interval = row.interval();
        return interval ? std::pow(std::log(interval->high / interval->low) / 2, 2) : unbounded.high;
    };
    double squares = squared_error(whole);
    for (const Contrast& part : parts) {
        squares += squared_error(part);
        if (whole.paired) whole.paired->value /= part.ratio().value_or(1);
        if (!whole.difference) continue;
        const double taken = part.difference.value_or(0);
        whole.difference = tidied(*whole.difference - taken);
        whole.least_found.reset();
        if (whole.differences)
            whole.differences = {tidied(whole.differences->low - taken),
                                 tidied(whole.differences->high - taken)};
    }
    if (whole.paired) {
        const double error = std::exp(std::sqrt(squares));
        whole.paired->interval =
            std::isfinite(error)
                ? std::optional{Interval{whole.paired->value / error, whole.paired->value * error}}
                : std::nullopt;
    }
    return whole;
}

}  // namespace layerbench
