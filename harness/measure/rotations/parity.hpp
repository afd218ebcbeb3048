#pragma once

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Makes the run invalid if head, examined like base, gives another reply or fails or falls back more
/// often. When that is allowed, it is noted instead.
void require_same_work(Launcher& launcher, Subject& base, Subject& head, bool allowed_to_differ);

/// The same for what the rotations met: expected failures, replies that changed, and dropped requests.
void require_same_work_in_rotations(const ServerSamples& base, const ServerSamples& head,
                                    bool allowed_to_differ, ProblemLog& problems);

/// Notes that some of an examined subject's requests failed or fell back, if they did.
void note_failures(const Subject& subject, ProblemLog& problems);

}  // namespace layerbench
