#pragma once

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Starts a fresh process of each side and loads them in the order ABBA. Which is A is drawn by lot.
Pair measure_pair(const Bench& bench, const Subject& base, const Subject& head, const PairPlan& plan);

}  // namespace layerbench
