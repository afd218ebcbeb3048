#pragma once

#include <optional>

#include "harness/model/result.hpp"

namespace layerbench {

/// Head against base in every timing, count and check, for the whole load and for each route. The servers'
/// counts must have been summarized.
Comparison contrast_servers(const Run& run, const ComparisonSamples& samples);

/// A rough guess at how much longer the rotations would need to settle CPU per request, if that holds the
/// verdict up.
std::optional<double> more_seconds_needed(const Run& run, const Comparison& comparison);

/// Says so where the verdict rests on a change that linking the same code again could make.
void note_relink(const Run& run, std::vector<Problem>& problems);

/// The share of the change in the mix's CPU that one route accounts for. Zero unless its own change is
/// certain.
double share_of_change(const Run& run, const RouteComparison& route);

/// The run's servers with one route's figures in place of the mix's.
Run run_of_route(const Run& run, const std::string& route);

}  // namespace layerbench
