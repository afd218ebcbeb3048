#pragma once

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Makes the run invalid if head, examined like base, gives another reply or fails or falls back more
/// often. When that is allowed, it is noted instead.
void require_same_work(const Bench& bench, Subject& base, Subject& head, bool allowed_to_differ);

}  // namespace layerbench
