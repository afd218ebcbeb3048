#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "harness/model/samples.hpp"
#include "harness/system/progress.hpp"

namespace layerbench {

/// The turns of one rung of a ladder, or of one point of a sweep.
struct TurnSeries {
    const Conditions& conditions;
    std::function<Turn(unsigned round)> take_turn;
    std::vector<Turn>& turns;  ///< Receives every attempt, the dropped ones too.
};

struct RoundHooks {
    std::function<void(unsigned round)> before;

    /// Why all the turns of the round that has just ended must be dropped. Empty if they need not be.
    std::function<std::string(unsigned round)> spoiled;
};

/// Takes turns in rounds, each in a new order, so that a drift of the host falls on all alike. A series
/// makes up for its contaminated turns, in up to half as many rounds again.
void take_rounds(const std::vector<TurnSeries>& all, const RoundHooks& hooks, Progress& progress,
                 std::mt19937_64& random);

}  // namespace layerbench
