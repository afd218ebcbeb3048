#pragma once

#include <vector>

#include "harness/analysis/capacity/search.hpp"
#include "harness/model/result.hpp"

namespace layerbench {

/// Gives each server that was searched its capacity, its curve, and what gave way.
void summarize_capacities(Run& run, Limits limits, std::vector<Problem>& problems);

}  // namespace layerbench
