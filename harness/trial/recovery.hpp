#pragma once

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Starts the subject and loads it without a break: a quarter of a turn as it is, half a turn after the
/// profile's fault has started, and a whole turn after it has cleared.
Recovery watch_recovery(const Bench& bench, const Subject& subject);

}  // namespace layerbench
