#pragma once

#include <optional>

#include "harness/analysis/capacity/search.hpp"
#include "harness/model/result.hpp"

// Two servers that were searched together, with a step of each in every round.
namespace layerbench {

/// Head's capacity against base's, with its verdict.
Contrast contrast_searches(const Search& base, const Search& head, const Rule& rule);

/// The level of the next round. Nothing once more rounds would not change the verdict.
std::optional<Level> next_shared_level(const Search& base, const Search& head, const Rule& rule);

/// The same contrast, less any verdict that a side's being only "at least" leaves open. The run's capacities
/// must have been summarized.
void judge_capacities(const Run& run, const Rule& rule, Comparison& comparison);

}  // namespace layerbench
