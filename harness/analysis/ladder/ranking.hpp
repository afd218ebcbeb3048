#pragma once

#include <set>

#include "harness/model/result.hpp"

// Which of many candidates is best.
namespace layerbench {

inline Metric ranked_metric(const Rule& rule) {
    return rule.decide_by.value_or(Metric::cpu_ns_per_request);
}

/// Gives the run its ranking, and a comparison of each other candidate with the first. The servers' counts
/// and checks must have been summarized.
void rank_candidates(Run& run);

/// Adds the other metrics in which each candidate is clearly better or worse than the first. The servers must
/// have their figures.
void add_trades(Run& run);

/// Those of a ranked run that more rotations could move. Before a final, with `only_at_top`, that leaves out
/// any that are clearly behind the first.
std::set<std::string> still_contested(const Run& run, bool only_at_top);

}  // namespace layerbench
