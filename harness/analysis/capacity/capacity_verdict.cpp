#include "harness/analysis/capacity/capacity_verdict.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "harness/analysis/capacity/unbroken.hpp"
#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/analysis/verdict/votes.hpp"

namespace layerbench {
namespace {

/// The verdict is looked at after every round, so each look gets a part of the 1% of false ones.
constexpr double chance_at_each_look = 0.002;

constexpr std::size_t fewest_rounds = 10;

/// So many levels beyond the two edges are measured, since an edge is a slope.
constexpr Level shoulder = 2;

/// Two processes of one program differ by up to 2%.
constexpr double levels_between_processes = 0.5;

double ratio_of_levels(double levels) {
    return std::exp2(levels / levels_to_double);
}

struct Scores {
    double base = 0;
    double head = 0;
};

/// The levels around and between the two edges, and the scores of the rounds there that the host did not
/// spoil.
struct Zone {
    Level first = 0;
    Level last = 0;
    std::map<Level, std::vector<Scores>> rounds;
};

/// Each side must have missed some rate.
Zone zone_of(const Search& base, const Search& head, Limits limits) {
    const auto [lower, upper] = std::minmax(
        {standing_of(base, limits).lowest_missed.value(), standing_of(head, limits).lowest_missed.value()});
    Zone zone{std::min(lower, std::max(lower - 1 - shoulder, lowest_level(base, limits))), upper + shoulder};
    for (std::size_t round = 0; round < std::min(base.steps.size(), head.steps.size()); ++round) {
        const Step& was = base.steps[round];
        const Step& is = head.steps[round];
        const Level level = level_near(was.rate_per_second);
        if (level >= zone.first && level <= zone.last && !is_spoiled(was, limits) && !is_spoiled(is, limits))
            zone.rounds[level].push_back({score_of(was, limits), score_of(is, limits)});
    }
    return zone;
}

/// By how many levels head's edge lies above base's. A side's score falls from 1 to 0 across its edge, so
/// that is the area between the two curves of scores (after Spearman and Kärber). What the host did to both
/// cancels.
std::optional<Estimate> shift_in(const Zone& zone) {
    std::vector<double> gaps;
    double area = 0;
    double weights = 0;
    for (auto at = zone.rounds.begin(); at != zone.rounds.end(); ++at) {
        const double from =
            at == zone.rounds.begin() ? at->first - 0.5 : (std::prev(at)->first + at->first) / 2.0;
        const double to =
            std::next(at) == zone.rounds.end() ? at->first + 0.5 : (std::next(at)->first + at->first) / 2.0;
        const double weight = (to - from) / static_cast<double>(at->second.size());
        for (const Scores& scores : at->second) {
            area += weight * gaps.emplace_back(scores.head - scores.base);
            weights += weight * weight;
        }
    }
    if (gaps.size() < fewest_rounds) return std::nullopt;
    // Neighbours differ by chance, and by the slope, which only widens the interval.
    double squares = 0;
    for (std::size_t i = 1; i < gaps.size(); ++i)
        squares += (gaps[i] - gaps[i - 1]) * (gaps[i] - gaps[i - 1]);
    return Estimate{area, std::sqrt(weights * squares / 2 / static_cast<double>(gaps.size() - 1)),
                    gaps.size() - 1};
}

bool is_bracketed(const Search& search, Limits limits) {
    return !next_to_narrow(search, limits);
}

}  // namespace

Contrast contrast_searches(const Search& base, const Search& head, const Rule& rule) {
    const double margin = rule.capacity_margin.value();
    Contrast contrast{.margin = margin,
                      .verdict = Verdict::inconclusive,
                      .method = Method::search,
                      .unavailable = "there was time for too few runs"};
    if (!is_bracketed(base, rule.limits) || !is_bracketed(head, rule.limits)) return contrast;
    const Standing was = standing_of(base, rule.limits);
    const Standing is = standing_of(head, rule.limits);
    const bool both_hold = was.highest_held && is.highest_held;
    if (!both_hold) contrast.unavailable = "a side holds the limits at no rate";
    const Zone zone = zone_of(base, head, rule.limits);
    const auto shift = shift_in(zone);
    if (!shift) return contrast;

    const double z = two_sided_z(chance_at_each_look / static_cast<double>(rule.comparisons));
    const double reach = std::max(1.0, std::hypot(*shift->half_width(z), levels_between_processes));
    const double successes = both_hold ? success_share(is) / success_share(was) : 1;
    const auto in_goodput = [successes](double levels) { return successes * ratio_of_levels(levels); };
    const Ratio ratio{in_goodput(shift->centre),
                      Interval{in_goodput(shift->centre - reach), in_goodput(shift->centre + reach)}};
    if (both_hold) {
        contrast.paired = {ratio};
        contrast.unavailable.clear();
    }
    // The two capacities, each taken alone, must bear it out.
    const double apart = in_goodput(*is.lowest_missed - *was.lowest_missed);
    const Verdict verdict = vote_on_ratio(Metric::capacity_per_second, ratio, margin).verdict();
    const bool is_covered = std::ssize(zone.rounds) == zone.last - zone.first + 1;
    if (verdict == Verdict::worse ? apart < 1 / (1 + margin / 2)
        : verdict == Verdict::better
            ? apart > 1 + margin / 2
            : both_hold && is_covered && std::abs(std::log(apart)) <= std::log1p(margin))
        contrast.verdict = verdict;
    return contrast;
}

std::optional<Level> next_shared_level(const Search& base, const Search& head, const Rule& rule) {
    for (const Search* side : {&base, &head}) {
        if (const auto level = next_to_narrow(*side, rule.limits)) return level;
    }
    const Standing was = standing_of(base, rule.limits);
    const Standing is = standing_of(head, rule.limits);
    if (!was.highest_held && !is.highest_held) return next_level(base, rule.limits);
    if (contrast_searches(base, head, rule).verdict != Verdict::inconclusive) {
        for (const Standing* side : {&was, &is}) {
            if (side->highest_held &&
                !is_confirmed(*side, *side->highest_held, std::min(base.repeats, 2U), rule.limits))
                return side->highest_held;
        }
        return std::nullopt;
    }
    // The level that was tried least, and among those the one furthest from any that has rounds.
    const Zone zone = zone_of(base, head, rule.limits);
    std::vector<std::tuple<std::size_t, Level, Level>> choices;
    for (Level level = zone.first; level <= zone.last; ++level) {
        Level nearest = zone.last - zone.first;
        for (const auto& other : zone.rounds) nearest = std::min(nearest, std::abs(other.first - level));
        const auto tries = std::ranges::count(base.steps, rate_at(level), &Step::rate_per_second);
        choices.emplace_back(tries, -nearest, level);
    }
    return std::get<2>(std::ranges::min(choices));
}

void judge_capacities(const Run& run, const Rule& rule, Comparison& comparison) {
    const ServerResult& base = *run.server(comparison.base);
    const ServerResult& head = *run.server(comparison.head);
    Contrast contrast = contrast_searches(*base.search, *head.search, rule);
    // The short runs of a side that fell in long ones tell nothing of its capacity.
    const bool base_fell = fell_in_long_runs(*base.search, rule.limits);
    const bool head_fell = fell_in_long_runs(*head.search, rule.limits);
    if (base_fell || head_fell) {
        const Verdict by_fall = head_fell ? Verdict::worse : Verdict::better;
        const bool is_plain = base_fell != head_fell && combine({by_fall, *contrast.verdict}) == by_fall;
        contrast.paired.reset();
        contrast.unavailable = "a side held far less in one long run than in short ones";
        contrast.verdict = is_plain ? by_fall : Verdict::inconclusive;
    }
    const auto is_open = [](const ServerResult& side) {
        return !side.capacity->gave_way || is_not_the_server(*side.capacity->gave_way);
    };
    contrast.client_bound = is_open(base) || is_open(head);
    if (contrast.verdict == Verdict::worse    ? is_open(head)
        : contrast.verdict == Verdict::better ? is_open(base)
                                              : contrast.client_bound)
        contrast.verdict = Verdict::inconclusive;
    comparison.verdict = contrast.verdict;
    if (contrast.verdict != Verdict::inconclusive) comparison.decided_by = Metric::capacity_per_second;
    comparison.metrics[Metric::capacity_per_second] = std::move(contrast);

    // The search has only as many connections as both sides serve, so it cannot see that head serves fewer.
    for (auto& [metric, row] : check_differences(base, head, 0)) {
        row.verdict = difference_vote(metric, row).value().verdict();
        comparison.metrics[metric] = row;
        if (row.verdict != Verdict::worse) continue;
        comparison.verdict = combine({*comparison.verdict, Verdict::worse});
        comparison.decided_by = metric;
    }
}

}  // namespace layerbench
