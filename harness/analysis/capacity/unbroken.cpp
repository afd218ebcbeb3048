#include "harness/analysis/capacity/unbroken.hpp"

#include <algorithm>

namespace layerbench {
namespace {

/// So far below the edge, a miss is no longer luck.
constexpr Level width_of_edge = 2;
constexpr int most_spoiled_runs = 2;
constexpr std::size_t most_unbroken_runs = 5;

struct LongRuns {
    std::optional<Level> highest_held;
    std::optional<Level> lowest_missed;
    int misses = 0;
    int spoiled = 0;
};

LongRuns long_runs_of(const Search& search, Limits limits) {
    LongRuns runs;
    for (const Step& step : search.unbroken) {
        const Level level = level_near(step.rate_per_second);
        if (holds(step, limits)) {
            runs.highest_held = std::max(level, runs.highest_held.value_or(level));
        } else if (is_spoiled(step, limits)) {
            ++runs.spoiled;
        } else {
            runs.lowest_missed = std::min(level, runs.lowest_missed.value_or(level));
            ++runs.misses;
        }
    }
    return runs;
}

}  // namespace

std::optional<Level> next_unbroken_level(const Search& search, Limits limits) {
    const Standing standing = standing_of(search, limits);
    const LongRuns runs = long_runs_of(search, limits);
    if (!standing.highest_held || runs.spoiled == most_spoiled_runs ||
        search.unbroken.size() == most_unbroken_runs)
        return std::nullopt;
    const Level edge = *standing.highest_held;
    // A level at which some short runs missed would miss now as often as not.
    if (!runs.lowest_missed)
        return runs.highest_held ? std::nullopt
                                 : std::optional{std::max(standing.always_held.value_or(edge), edge - 1)};
    if (runs.highest_held) {
        const Level gap = *runs.lowest_missed - *runs.highest_held;
        return gap > width_of_edge ? std::optional{*runs.highest_held + gap / 2} : std::nullopt;
    }
    if (miss_at_any_rate(search, limits) != nullptr) return std::nullopt;
    const bool was_close = score_of(search.unbroken.back(), limits) > 0.25;
    const bool may_be_edge = runs.misses == 1 || (runs.misses == 2 && was_close);
    return may_be_edge ? *runs.lowest_missed - width_of_edge : edge - levels_to_double;
}

Standing confirmed_standing(const Search& search, Limits limits) {
    Standing standing = standing_of(search, limits);
    for (const Step& step : search.unbroken) {
        LevelRuns& runs = standing.levels[level_near(step.rate_per_second)];
        is_spoiled(step, limits) ? void(++runs.dropped) : runs.counted.push_back(&step);
        runs.held += holds(step, limits) ? 1 : 0;
    }
    const LongRuns runs = long_runs_of(search, limits);
    if (!runs.highest_held && !runs.lowest_missed) return standing;
    standing.highest_held = runs.highest_held;
    standing.always_held = std::min(standing.always_held, runs.highest_held);
    if (!runs.lowest_missed) return standing;
    standing.lowest_missed = runs.lowest_missed;
    standing.missed_by_errors = false;
    const Step& miss = *standing.levels.at(*runs.lowest_missed).counted.back();
    for (std::size_t index = 0; index < limits.size(); ++index) {
        if (!limits[index].latency_us && miss.beyond.at(index) > limits[index].allowed_share)
            standing.missed_by_errors = true;
    }
    return standing;
}

bool fell_in_long_runs(const Search& search, Limits limits) {
    const auto missed = long_runs_of(search, limits).lowest_missed;
    return missed && *missed <= *standing_of(search, limits).highest_held - 3 * width_of_edge;
}

const Step* miss_at_any_rate(const Search& search, Limits limits) {
    const LongRuns runs = long_runs_of(search, limits);
    if (runs.highest_held || !runs.lowest_missed) return nullptr;
    return runs.lowest_missed <= *standing_of(search, limits).highest_held - levels_to_double
               ? &search.unbroken.back()
               : nullptr;
}

}  // namespace layerbench
