#pragma once

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Runs the subject once: records its reply, derives what every later reply must look like, checks
/// that it does the work under load, and notes what would mislead. Every command starts with this.
void examine(Launcher& launcher, Subject& subject);

/// A few more of its replies, from a new process.
void record_replies(Launcher& launcher, Subject& subject);

}  // namespace layerbench
