#pragma once

#include <string>

#include "harness/model/result.hpp"

// What a comparison looked at, and what it did not.
namespace layerbench {

/// The cell that says how a metric voted.
std::string vote_of(Metric metric, const Contrast& contrast);

/// One line for all the checks that found nothing, with the least that they could have seen, and one for each
/// reason why something was not checked.
std::string describe_checks(const Run& run);

/// The sentence that limits a `same` or a "Keep" to what was looked at. Empty for a result without a record
/// of that.
std::string describe_scope(const Run& run);

}  // namespace layerbench
