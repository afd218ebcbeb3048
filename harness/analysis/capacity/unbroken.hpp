#pragma once

#include "harness/analysis/capacity/search.hpp"

// The search's runs are short, and can step over a pause that comes every few seconds. So its answer must
// hold in one long run as well.
namespace layerbench {

/// The level of the next long run. Nothing once the answer is confirmed, or cannot be.
std::optional<Level> next_unbroken_level(const Search& search, Limits limits);

/// The standing with the long runs. Unless the host spoiled them all, only a level at which one held still
/// holds.
Standing confirmed_standing(const Search& search, Limits limits);

/// Whether long runs took the answer down by more than luck at the edge would.
bool fell_in_long_runs(const Search& search, Limits limits);

/// The long run that missed at half the rate that short ones held, if none held.
const Step* miss_at_any_rate(const Search& search, Limits limits);

}  // namespace layerbench
