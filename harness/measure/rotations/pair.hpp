#pragma once

#include <random>
#include <vector>

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Starts a fresh process of base and of each head, in an order drawn by lot, and loads them in rotation.
/// Gives a pair for each head.
std::vector<Pair> measure_fresh_pairs(Launcher& launcher, const Subject& base,
                                      const std::vector<const Subject*>& heads, const PairPlan& plan,
                                      std::mt19937_64& random);

}  // namespace layerbench
