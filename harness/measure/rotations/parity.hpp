#pragma once

#include "harness/analysis/replies/reply_evidence.hpp"
#include "harness/model/result.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Makes the run invalid if head, examined like base, gives another reply or fails or falls back more
/// often. When that is allowed, it is noted instead.
void require_same_work(Launcher& launcher, Subject& base, Subject& head, bool allowed_to_differ);

/// The same for what the rotations met: expected failures, replies that changed, and dropped requests.
void require_same_work_in_rotations(const ServerSamples& base, const ServerSamples& head,
                                    bool allowed_to_differ, ProblemLog& problems);

/// The same for the replies that were sampled under load.
void require_same_samples(Launcher& launcher, const Subject& base, ReplyEvidence& evidence,
                          bool allowed_to_differ);

/// The same for a head that never flushes to disk, where base does so for its requests.
void require_same_durability(const ServerResult& base, const ServerResult& head, bool allowed_to_differ,
                             ProblemLog& problems);

/// Makes the run invalid if head serves a stranger whom base refuses.
void require_same_refusals(Launcher& launcher, const Subject& base, const Subject& head);

/// Makes the run invalid if two examined candidates differ in a status or a body. Headers may differ, as they
/// do between libraries.
void require_same_content(Launcher& launcher, Subject& first, Subject& other);

/// The same if any of them failed, or dropped requests, more often than another.
void require_same_service_of_all(const std::vector<ServerSamples>& candidates, ProblemLog& problems);

/// Notes that some of an examined subject's requests failed or fell back, if they did.
void note_failures(const Subject& subject, ProblemLog& problems);

}  // namespace layerbench
