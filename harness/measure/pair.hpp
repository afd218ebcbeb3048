#pragma once

#include <random>
#include <vector>

#include "harness/load/load_source.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// The generator's side of a slice.
Slice slice_of(Side side, const LoadReport& report, bool expects_failures);

struct PairedServer {
    Side side;
    Server& server;
};

/// Runs the plan on two running servers in the order ABBA, or on one alone, and adds what it saw to `pair`.
void load_in_alternation(const std::vector<PairedServer>& servers, const PairPlan& plan, Pair& pair);

/// One pair of fresh processes. Which side goes first is drawn by lot.
Pair measure_fresh_pair(Launcher& launcher, const Subject& base, const Subject& head, const PairPlan& plan,
                        std::mt19937_64& random);

}  // namespace layerbench
