#include "harness/analysis/verdict/fold.hpp"

#include <algorithm>

#include "harness/analysis/verdict/thresholds.hpp"

namespace layerbench {
namespace {

/// Counts decide only where time does not.
void drop_counts_that_time_opposes(std::vector<Vote>& votes, std::optional<Metric> decide_by) {
    std::set<Verdict> by_time;
    for (const Vote& vote : votes) {
        if (vote.metric.is_timing() && vote.metric->unit != Unit::bytes) by_time.insert(vote.leaning());
    }
    std::erase_if(votes, [&](const Vote& vote) {
        return vote.metric.is_count() && vote.metric != decide_by &&
               by_time.contains(vote.leaning() == Verdict::worse ? Verdict::better : Verdict::worse);
    });
}

/// A server that has fallen behind does less for awkward clients in the same time, which is no gain.
void drop_savings_of_a_slower_head(std::vector<Vote>& votes) {
    const auto is_slower = [](const Vote& vote) {
        return vote.metric->unit == Unit::per_second && vote.verdict() == Verdict::worse;
    };
    if (std::ranges::none_of(votes, is_slower)) return;
    std::erase_if(votes, [](const Vote& vote) {
        return vote.metric.check() == CheckName::clients && vote.metric->unit == Unit::nanoseconds &&
               vote.leaning() == Verdict::better;
    });
}

bool could_be_worse(const Vote& vote) {
    return vote.bars_gain ||
           (vote.is_main ? vote.interval.high > vote.margin : vote.leaning() == Verdict::worse);
}

bool stands_against_same(const Vote& vote) {
    return vote.is_main ? vote.verdict() != Verdict::same : vote.leaning() == Verdict::worse;
}

/// Whether it may show that head bought something, or is likely to become a second reason against it.
bool adds_to_a_loss(const Vote& vote) {
    const double least = vote.metric.is_timing() ? std::log1p(thresholds::gross_change) : 0;
    return vote.leaning() == Verdict::better || vote.estimate > vote.margin + least;
}

}  // namespace

Verdict Vote::verdict() const {
    if (is_confirmed && interval.low > margin) return Verdict::worse;
    if (is_confirmed && interval.high < -margin) return Verdict::better;
    return interval.low >= -margin && interval.high <= margin ? Verdict::same : Verdict::inconclusive;
}

Verdict Vote::leaning() const {
    const bool is_doubted =
        needs_proof && interval.low <= 0 && estimate < margin + std::log(thresholds::tail_noise);
    const double found = is_doubted ? std::clamp(0.0, interval.low, interval.high) : estimate;
    return found > margin ? Verdict::worse : found < -margin ? Verdict::better : Verdict::same;
}

std::optional<Verdict> Vote::shown() const {
    const bool says_something = verdict() != Verdict::inconclusive || is_main || leaning() != Verdict::same;
    return says_something ? std::optional{verdict()} : std::nullopt;
}

Vote vote_on_ratio(Metric metric, const Ratio& ratio, double margin) {
    const double sign = metric->better == Better::bigger ? -1 : 1;
    Vote vote{.metric = metric, .estimate = sign * std::log(ratio.value), .margin = std::log1p(margin)};
    if (!ratio.interval) return vote;
    const auto [low, high] =
        std::minmax({sign * std::log(ratio.interval->low), sign * std::log(ratio.interval->high)});
    vote.interval = {low, high};
    return vote;
}

Decision fold(std::vector<Vote> votes, std::optional<Metric> decide_by) {
    drop_counts_that_time_opposes(votes, decide_by);
    drop_savings_of_a_slower_head(votes);
    const auto is_chosen = [&](const Vote& vote) { return vote.metric == decide_by && vote.route.empty(); };
    std::stable_partition(votes.begin(), votes.end(), is_chosen);
    const auto first = [&](auto holds) {
        const auto found = std::ranges::find_if(votes, holds);
        return found == votes.end() ? nullptr : &*found;
    };
    const Vote* loss = first([](const Vote& vote) { return vote.verdict() == Verdict::worse; });
    const Vote* gain = first([](const Vote& vote) { return vote.verdict() == Verdict::better; });
    const Vote* doubt = first(gain != nullptr ? could_be_worse : stands_against_same);

    std::set<Metric> open;
    for (const Vote& vote : votes) {
        const bool matters = loss != nullptr   ? adds_to_a_loss(vote)
                             : gain != nullptr ? could_be_worse(vote)
                                               : vote.shown().has_value();
        if (vote.verdict() == Verdict::inconclusive && (matters || (is_chosen(vote) && vote.shown())))
            open.insert(vote.awaits);
    }
    const auto decision = [&](Verdict verdict, const Vote* by) {
        return by == nullptr ? Decision{verdict, {}, {}, open}
                             : Decision{verdict, by->metric, by->route, open};
    };
    // A user who says which metric decides has accepted that another may be worse.
    if (gain != nullptr && is_chosen(*gain)) {
        const Vote* bar = first([](const Vote& vote) { return vote.bars_gain; });
        if (bar != nullptr) open.insert(bar->awaits);
        return bar != nullptr ? decision(Verdict::inconclusive, bar) : decision(Verdict::better, gain);
    }
    if (loss != nullptr)
        return decision(gain == nullptr || is_chosen(*loss) ? Verdict::worse : Verdict::mixed, loss);
    if (doubt != nullptr) return decision(Verdict::inconclusive, doubt);
    if (gain != nullptr) return decision(Verdict::better, gain);
    const Vote* main = first([](const Vote& vote) { return vote.is_main; });
    return decision(main != nullptr ? Verdict::same : Verdict::inconclusive, main);
}

Verdict combine(const std::vector<Verdict>& verdicts) {
    const auto any = [&](Verdict verdict) { return std::ranges::count(verdicts, verdict) > 0; };
    if (any(Verdict::mixed) || (any(Verdict::worse) && any(Verdict::better))) return Verdict::mixed;
    if (any(Verdict::worse)) return Verdict::worse;
    if (any(Verdict::better)) return Verdict::better;
    return verdicts.empty() || any(Verdict::inconclusive) ? Verdict::inconclusive : Verdict::same;
}

}  // namespace layerbench
