#include "harness/analysis/capacity/search.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/latency.hpp"

namespace layerbench {
namespace {

constexpr double allowed_backlog = 0.02;

/// No slow run counts as more than this many times its allowance. One stall of the host that nothing saw
/// would otherwise outweigh any number of good runs.
constexpr double most_excess = 4;

/// Near the edge, the queue behind a stall lasts up to this many times as long as the stall.
constexpr double stall_echo = 30;

/// A share of the requests as a multiple of what is allowed. After the limits comes the backlog.
double excess_of(const Step& step, Limits limits, std::size_t index) {
    return index == limits.size() ? step.backlog_share / allowed_backlog
                                  : step.beyond.at(index) / limits[index].allowed_share;
}

/// The lowest level at which one limit is broken. The excess can only rise with the rate, so where a lower
/// level shows more than a higher one, their runs are pooled (isotonic regression).
std::optional<Level> first_broken(const Standing& standing, Limits limits, std::size_t index) {
    struct Pool {
        Level from;
        double excess = 0;
        double seconds = 0;

        [[nodiscard]] double mean() const { return excess / seconds; }
    };
    const bool is_on_errors = index < limits.size() && !limits[index].latency_us;
    std::vector<Pool> pools;
    for (const auto& [level, runs] : standing.levels) {
        if (runs.counted.empty()) continue;
        Pool pool{level};
        for (const Step* step : runs.counted) {
            const double excess = excess_of(*step, limits, index);
            pool.excess += (is_on_errors ? excess : std::min(excess, most_excess)) * step->seconds;
            pool.seconds += step->seconds;
        }
        for (; !pools.empty() && pools.back().mean() > pool.mean(); pools.pop_back())
            pool = {pools.back().from, pool.excess + pools.back().excess,
                    pool.seconds + pools.back().seconds};
        pools.push_back(pool);
    }
    const auto broken = std::ranges::find_if(pools, [](const Pool& pool) { return pool.mean() > 1 + 1e-9; });
    return broken == pools.end() ? std::nullopt : std::optional{broken->from};
}

std::map<Level, LevelRuns> runs_by_level(const std::vector<Step>& steps, Limits limits) {
    std::map<Level, LevelRuns> levels;
    std::map<Level, std::vector<const Step*>> spoiled;
    for (const Step& step : steps) {
        const Level level = level_near(step.rate_per_second);
        LevelRuns& runs = levels[level];
        (is_spoiled(step, limits) ? spoiled[level] : runs.counted).push_back(&step);
        runs.held += holds(step, limits) ? 1 : 0;
    }
    for (const auto& [level, lost] : spoiled) {
        LevelRuns& runs = levels[level];
        // Where other work is the rule, the runs that held beside it were only the lucky ones.
        const auto is_contaminated = [](const Step* step) { return !step->contaminated.empty(); };
        const auto contaminated = std::ranges::count_if(lost, is_contaminated) +
                                  std::ranges::count_if(runs.counted, is_contaminated);
        runs.by_host = (lost.size() >= 4 && lost.size() > 3 * runs.counted.size()) ||
                       (lost.size() >= 2 && 2 * contaminated > std::ssize(lost) + std::ssize(runs.counted));
        if (runs.by_host) {
            runs.counted.insert(runs.counted.end(), lost.begin(), lost.end());
        } else {
            runs.dropped = static_cast<unsigned>(lost.size());
        }
    }
    return levels;
}

std::size_t runs_at(const Standing& standing, Level level) {
    const auto found = standing.levels.find(level);
    return found == standing.levels.end() ? 0 : found->second.counted.size();
}

/// Outwards from the edge, in ever wider strides: the first level that no run has yet contradicted.
Level first_unanimous(const Standing& standing, Level edge, bool held) {
    Level level = edge;
    for (Level stride = 1; runs_at(standing, level) > 0; level += held ? -stride : stride, ++stride) {
        const LevelRuns& runs = standing.levels.at(level);
        if (runs.held == (held ? runs.counted.size() : 0)) break;
    }
    return level;
}

}  // namespace

double rate_at(Level level) {
    const double exact = std::exp2(static_cast<double>(level) / levels_to_double);
    const double digit = std::pow(10, std::floor(std::log10(exact)) - 2);
    return digit >= 1 ? std::round(exact / digit) * digit : std::round(exact / digit) / std::round(1 / digit);
}

Level level_near(double rate) {
    return static_cast<Level>(std::lround(levels_to_double * std::log2(rate)));
}

bool falls_behind(double backlog_share) {
    return backlog_share > allowed_backlog;
}

double score_of(const Step& step, Limits limits) {
    double excess = 1 / most_excess;
    for (std::size_t index = 0; index <= limits.size(); ++index)
        excess = std::max(excess, excess_of(step, limits, index));
    return std::max(0.0, 0.5 - std::log(excess) / std::log(most_excess) / 2);
}

bool holds(const Step& step, Limits limits) {
    return score_of(step, limits) > 0.5 - 1e-9;
}

bool is_spoiled(const Step& step, Limits limits) {
    if (holds(step, limits)) return false;
    if (!step.contaminated.empty()) return true;
    double stalled = 0;
    for (std::size_t index = 0; index < limits.size(); ++index) {
        const double own = step.stalled.at(index);
        stalled = std::max(stalled, own);
        if (excess_of(step, limits, index) <= 1) continue;
        if (own < limits[index].allowed_share / 4 || step.beyond[index] > stall_echo * own) return false;
    }
    return step.backlog_share <= allowed_backlog + 2 * stalled;
}

Standing standing_of(const Search& search, Limits limits) {
    Standing standing{runs_by_level(search.steps, limits)};
    for (std::size_t index = 0; index <= limits.size(); ++index) {
        const auto broken = first_broken(standing, limits, index);
        if (!broken || (standing.lowest_missed && standing.lowest_missed < broken)) continue;
        if (standing.lowest_missed != broken) standing.missed_by_errors = false;
        standing.lowest_missed = broken;
        if (index < limits.size() && !limits[index].latency_us) standing.missed_by_errors = true;
    }
    for (const auto& [level, runs] : standing.levels) {
        if (runs.counted.empty()) continue;
        const bool repeated = runs.counted.size() >= 2;
        if (!standing.lowest_missed || level < standing.lowest_missed) {
            standing.highest_held = level;
            if (repeated && runs.held == runs.counted.size()) standing.always_held = level;
        } else if (repeated && runs.held == 0 && !standing.always_missed) {
            standing.always_missed = level;
        }
    }
    return standing;
}

double success_share(const Standing& standing) {
    return 1 - mean_over(standing.levels.at(standing.highest_held.value()).counted, &Step::failed_share);
}

double fewest_requests(Limits limits) {
    std::uint64_t fewest = 10;
    for (const Limit& limit : limits) {
        if (limit.latency_us) fewest = std::max(fewest, fewest_samples_for(1 - limit.allowed_share));
    }
    return 2 * static_cast<double>(fewest);
}

double enough_requests(Limits limits) {
    return static_cast<double>(
        enough_samples_for(1 - std::ranges::min(limits, {}, &Limit::allowed_share).allowed_share));
}

Level lowest_level(const Search& search, Limits limits) {
    return level_near(std::min(search.full_load.goodput_per_second / 8, fewest_requests(limits) / 2));
}

bool is_confirmed(const Standing& standing, Level level, unsigned runs, Limits limits) {
    if (runs_at(standing, level) < runs) return false;
    double requests = 0;
    for (const Step* step : standing.levels.at(level).counted)
        requests += step->rate_per_second * step->seconds;
    return requests >= enough_requests(limits);
}

std::optional<Level> next_to_narrow(const Search& search, Limits limits) {
    const Standing standing = standing_of(search, limits);
    const auto held = standing.highest_held;
    const auto missed = standing.lowest_missed;
    const Level lowest = lowest_level(search, limits);
    const Level first = std::max(lowest, level_near(0.8 * search.full_load.goodput_per_second));
    if (!held && !missed) return first;
    // Each stride is as long as all those before it.
    if (!missed) return *held + std::clamp(*held - first, 4, levels_to_double);
    if (!held)
        return missed > lowest ? std::optional{std::max(lowest, *missed - std::max(first - *missed, 4))}
                               : std::nullopt;
    return standing.is_narrow() ? std::nullopt : std::optional{*held + (*missed - *held) / 2};
}

std::optional<Level> next_level(const Search& search, Limits limits) {
    if (const auto level = next_to_narrow(search, limits)) return level;
    const Standing standing = standing_of(search, limits);
    const Level missed = standing.lowest_missed.value();
    const unsigned few = std::min(search.repeats, 2U);
    if (!standing.highest_held)
        return is_confirmed(standing, missed, few, limits) ? std::nullopt : std::optional{missed};

    const Level held = *standing.highest_held;
    const Level lowest = lowest_level(search, limits);
    const auto confirm = [&](unsigned runs) -> std::optional<Level> {
        const bool needs_held = !is_confirmed(standing, held, runs, limits);
        const bool needs_missed = !is_confirmed(standing, missed, runs, limits);
        if (needs_held && (!needs_missed || runs_at(standing, held) <= runs_at(standing, missed)))
            return held;
        return needs_missed ? std::optional{missed} : std::nullopt;
    };
    if (const auto level = confirm(few)) return level;
    if (const Level light = std::max(lowest, held - levels_to_double);
        standing.levels.begin()->first > light + 4)
        return light;
    if (const auto level = confirm(std::min(search.repeats, 3U))) return level;
    if (search.repeats > 1) {
        const Level below = first_unanimous(standing, held, true);
        if (below >= lowest && !(standing.always_held >= below)) return below;
        const Level above = first_unanimous(standing, missed, false);
        if (!standing.always_missed || standing.always_missed > above) return above;
    }
    if (const auto level = confirm(search.repeats)) return level;
    // Where runs at one rate disagree, more of them still sharpen the answer.
    const bool is_sharp = standing.always_held == held && standing.always_missed == missed;
    return is_sharp ? std::nullopt : confirm(2 * search.repeats);
}

}  // namespace layerbench
