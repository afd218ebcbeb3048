#pragma once

#include "harness/analysis/verdict/fold.hpp"
#include "harness/model/result.hpp"

// How far a stretch of commits moved a metric.
namespace layerbench {

/// A route's rows, or with no route those of the whole load.
Contrasts rows_in(const Comparison& comparison, const std::string& route);

/// A row's vote, whichever kind of metric it is of. Nothing for one that was not read, or is unsteady.
std::optional<Vote> vote_in(Metric metric, const Contrast& row);

/// Whether a step beyond the margin may lie in a stretch with this row.
bool has_moved(Metric metric, const Contrast& row);

/// What is left of `whole` once the parts are taken off it.
Contrast left_of(Contrast whole, const std::vector<Contrast>& parts);

}  // namespace layerbench
