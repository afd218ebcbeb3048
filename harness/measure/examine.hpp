#pragma once

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Runs the subject once: records its reply, derives what every later reply must look like, checks
/// that it does the work under load, and notes what would mislead. Every command starts with this.
void examine(Launcher& launcher, Subject& subject);

/// The routes that an examined subject answers in chunks, or until it closes.
std::vector<unsigned> streamed_routes(const Subject& subject);

/// Whether only one copy of it can run at a time.
inline bool is_exclusive(const Subject& subject) {
    return subject.spec.exclusive || (subject.spec.port && !subject.traits.has_own_network) ||
           subject.spec.socket;
}

/// Whether an examined subject answers more than one request on a connection.
inline bool keeps_connections(const Subject& subject) {
    return subject.traits.requests_per_connection.value_or(2) >= 2;
}

}  // namespace layerbench
