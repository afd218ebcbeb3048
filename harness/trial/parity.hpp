#pragma once

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Makes the run invalid if head, examined like base, gives another reply or fails or falls back more
/// often. When that is allowed, it is noted instead.
void require_same_work(const Bench& bench, Subject& base, Subject& head, bool allowed_to_differ);

/// The same for the expected failures that the pairs themselves met.
void require_same_failures(const Bench& bench, const Comparison& comparison, bool allowed_to_differ);

/// Notes that some of an examined subject's requests failed or fell back, if they did.
void note_trouble(const Bench& bench, const Subject& subject);

}  // namespace layerbench
