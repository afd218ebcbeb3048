#include "harness/analysis/verdict/accepted.hpp"

namespace layerbench {
namespace {

/// On the vote's own scale.
double room_in(Metric metric, const Acceptance& accepted, const Figures& base) {
    if (metric.is_timing()) {
        const bool is_fall = accepted.metric->better == Better::bigger;
        return is_fall ? -std::log1p(-std::min(accepted.amount, 0.999)) : std::log1p(accepted.amount);
    }
    return accepted.is_share ? accepted.amount * std::abs(value_of(base, metric).value_or(0))
                             : accepted.amount;
}

/// What goes with the time that a request takes.
bool follows_cpu(Metric metric) {
    return metric.is_timing() ? metric->unit != Unit::bytes
                              : metric->unit == Unit::nanoseconds || metric->unit == Unit::per_second;
}

/// More work for each request also shows in its counts, in one route more than in the mix, and in every other
/// timing. Whoever accepts the CPU has accepted those.
double accepted_margin(const Vote& vote, const std::vector<Acceptance>& all, const Figures& base) {
    double own = 0;
    double with_cpu = 0;
    for (const Acceptance& accepted : all) {
        const bool is_cpu = accepted.metric == Metric::cpu_ns_per_request;
        const bool is_covered = accepted.metric == vote.metric || (is_cpu && follows_cpu(vote.metric));
        if ((is_cpu && vote.metric.is_count()) ||
            (is_covered && vote.metric.is_timing() && !vote.route.empty()))
            return unbounded.high;
        if (is_covered)
            (accepted.metric == vote.metric ? own : with_cpu) += room_in(vote.metric, accepted, base);
    }
    return (vote.metric.is_count() ? vote.margin + own : std::max(vote.margin, own)) + with_cpu;
}

}  // namespace

void hold_to_accepted(const std::vector<Vote>& votes, const std::vector<Acceptance>& accepted,
                      const Figures& base, Comparison& comparison) {
    comparison.accepted = true;
    for (const Vote& vote : votes) {
        Vote widened = vote;
        widened.margin = accepted_margin(vote, accepted, base);
        const bool is_beyond = widened.leaning() == Verdict::worse;
        if (is_beyond && vote.verdict() == Verdict::worse) comparison.accepted = false;
        if (widened.verdict() == Verdict::inconclusive && (is_beyond || vote.verdict() == Verdict::worse))
            comparison.open.insert(vote.awaits);
    }
}

}  // namespace layerbench
