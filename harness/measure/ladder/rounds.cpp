#include "harness/measure/ladder/rounds.hpp"

#include <algorithm>

#include "harness/analysis/ladder/turns.hpp"

namespace layerbench {
namespace {

constexpr Duration turn_overhead = 200ms;

std::size_t turns_owed(const TurnSeries& series, unsigned round) {
    const unsigned repeats = series.conditions.repeats;
    return round > repeats + (repeats + 1) / 2 ? 0 : repeats - clean_turns(series.turns).size();
}

}  // namespace

void take_rounds(const std::vector<TurnSeries>& all, const RoundHooks& hooks, Progress& progress,
                 std::mt19937_64& random) {
    for (unsigned round = 1;; ++round) {
        std::vector<const TurnSeries*> order;
        Duration left{0};
        for (const TurnSeries& series : all) {
            const std::size_t owed = turns_owed(series, round);
            if (owed > 0) order.push_back(&series);
            left += (from_seconds(series.conditions.duration_s) + turn_overhead) * owed;
        }
        if (order.empty()) return;
        progress.expect(left);
        if (hooks.before) hooks.before(round);
        std::ranges::shuffle(order, random);
        for (const TurnSeries* series : order) {
            Turn& turn = series->turns.emplace_back(series->take_turn(round));
            turn.round = round;
            turn.contaminated = contamination_of(turn);
        }
        const std::string spoiled = hooks.spoiled ? hooks.spoiled(round) : "";
        for (const TurnSeries* series : order) {
            if (Turn& turn = series->turns.back(); turn.contaminated.empty()) turn.contaminated = spoiled;
        }
    }
}

}  // namespace layerbench
