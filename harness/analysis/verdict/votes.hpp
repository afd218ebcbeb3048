#pragma once

#include <vector>

#include "harness/analysis/verdict/fold.hpp"
#include "harness/model/result.hpp"

// The rows of a comparison, as votes.
namespace layerbench {

/// How many rows of a comparison may vote on something noisy, and so share its chance of error.
std::size_t voters_in(const Rule& rule, std::size_t routes);

/// The vote of a timing that rotations measured, against a margin that is a share.
Vote timing_vote(Metric metric, const Contrast& contrast, double margin);

/// The vote of a count or a check. Nothing for one that has none.
std::optional<Vote> difference_vote(Metric metric, const Contrast& contrast);

/// Gives each row of the comparison and its routes its margin and its verdict, and the comparison its own.
/// The servers must have their figures.
void decide(const Run& run, const Rule& rule, Comparison& comparison);

}  // namespace layerbench
