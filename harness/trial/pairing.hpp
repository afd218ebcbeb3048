#pragma once

#include <optional>

#include "harness/analysis/verdict.hpp"
#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

struct Pairing {
    Duration max_time;
    unsigned most_long_pairs = 0;

    /// With a rule, measuring stops once the verdict is clear. Without, it takes all its time.
    std::optional<Rule> rule;
};

/// Compares two examined subjects by pairs: long pairs to choose the plan, then as many short ones
/// as it takes. Fills in the comparison's plan, pairs, timings and, with a rule, its verdict.
void compare_by_pairs(const Bench& bench, const Subject& base, const Subject& head, const Pairing& pairing,
                      Comparison& comparison);

}  // namespace layerbench
