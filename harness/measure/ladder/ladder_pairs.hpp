#pragma once

#include <random>
#include <vector>

#include "harness/measure/ladder/ladder_subjects.hpp"

namespace layerbench {

/// Every other rung's pairs against the ceiling. The rungs start together and take the load in rotation, so
/// that a step between two of them is a difference within one rotation. A subject that needs a plan of its
/// own is paired with the ceiling apart from the rest.
std::vector<ComparisonSamples> take_ladder_pairs(Launcher& launcher, const LadderSubjects& subjects,
                                                 Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
