#pragma once

#include <functional>
#include <optional>
#include <random>

#include "harness/analysis/verdict.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// As many long pairs as it takes to show a drift that both sides share.
inline constexpr unsigned usual_long_pairs = 4;

struct Pairing {
    Duration max_time;
    unsigned most_long_pairs = 0;

    /// With a voting, measuring stops once the verdict is clear. Without, it takes all its time.
    std::optional<Voting> voting;
};

/// Where pairs come from, and the clock that their time is counted by.
struct PairSource {
    std::function<Pair(const PairPlan&)> measure;
    std::function<Clock::time_point()> now = Clock::now;
    unsigned connections = 1;
    Duration turn = 2s;  ///< How long each side runs when the two cannot run together.
};

/// Takes pairs of two examined subjects: long ones to choose the plan, then as many short ones as it takes.
ComparisonSamples take_pairs(const PairSource& source, const Subject& base, const Subject& head,
                             const Pairing& pairing, ProblemLog& problems, Progress& progress);

/// `take_pairs` of fresh processes.
ComparisonSamples take_fresh_pairs(Launcher& launcher, const Subject& base, const Subject& head,
                                   const Pairing& pairing, Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
