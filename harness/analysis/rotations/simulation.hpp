#pragma once

#include <cstddef>
#include <map>
#include <random>
#include <vector>

#include "harness/analysis/verdict/verdict.hpp"

namespace layerbench {

struct Simulation {
    Voting voting;
    std::size_t most_pairs = 0;  ///< As many as one comparison has time for.
    std::size_t comparisons = 0;
    double cpu_factor = 1;  ///< Makes head this much dearer, and as much slower, than the pairs have it.
};

struct Outcomes {
    std::map<Verdict, double> share;  ///< Of every verdict, from 0 to 1.
    double median_pairs = 0;
};

/// Runs whole comparisons, early stopping included, on pairs drawn at random from `pool`.
Outcomes resample(const std::vector<PairRatios>& pool, const Simulation& simulation, std::mt19937_64& random);

}  // namespace layerbench
