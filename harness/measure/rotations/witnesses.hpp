#pragma once

#include <optional>
#include <string>

#include "harness/analysis/replies/reply_evidence.hpp"
#include "harness/subject/launcher.hpp"

// Holding head's replies against base's, with further processes of base to say which differences count.
namespace layerbench {

/// Base again, on dependencies of its own, so that it shares no more with base than head does.
Subject witness_for(const Subject& base);

/// How head's replies differed, if fresh processes of base answer those requests as base did.
std::optional<std::string> witnessed_difference(Launcher& launcher, const Subject& base,
                                                ReplyEvidence& evidence);

/// Sends a fresh process of each side the same few thousand requests, one after another. No write then races
/// with a read, so even what a server stores must come back alike.
std::optional<std::string> difference_in_rehearsal(Launcher& launcher, const Subject& base,
                                                   const Subject& head);

}  // namespace layerbench
