#pragma once

#include <random>
#include <vector>

#include "harness/measure/paired_server.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Runs the plan on two servers in the order ABBA, or on one alone, and adds what it saw to `pair`.
void load_in_alternation(const std::vector<std::pair<Side, PairedServer*>>& servers, const PairPlan& plan,
                         Pair& pair);

/// One pair of fresh processes. Which side goes first is drawn by lot.
Pair measure_fresh_pair(Launcher& launcher, const Subject& base, const Subject& head, const PairPlan& plan,
                        std::mt19937_64& random);

}  // namespace layerbench
