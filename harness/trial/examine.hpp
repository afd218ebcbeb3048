#pragma once

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Runs the subject once: records its reply, derives what every later reply must look like, checks
/// that it does the work under load, and notes what would mislead. Every command starts with this.
void examine(const Bench& bench, Subject& subject);

/// A few more of its replies, from a new process.
void record_replies(const Bench& bench, Subject& subject);

}  // namespace layerbench
