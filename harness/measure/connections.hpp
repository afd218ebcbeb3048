#pragma once

#include <optional>

#include "harness/subject/launcher.hpp"
#include "loadgen/tally.hpp"

// Finding how many connections a server can be given.
namespace layerbench {

/// A server served only some of its connections in time.
struct TooManyConnections {
    unsigned fewer = 1;  ///< The count to try next.
    /// How many it serves, unless it is merely slow. A pool leaves the rest waiting while it has nothing to
    /// do, and is counted one by one.
    std::optional<unsigned> held;
    bool may_be_the_host = false;  ///< A stall of the host would have looked the same.

    static TooManyConnections of_pool(Server& server, unsigned served, unsigned connections);
};

/// Whether the count may be lowered for this subject. One that the user gave stands, unless only a head fails
/// it.
bool may_lower_connections(const Subject& subject, const LoadSpec& load);

/// One request on each of so many new connections. Throws TooManyConnections, after which the server may have
/// a backlog for a long while. The server's first replies must have been timed.
loadgen::Tally try_connections(Server& server, unsigned connections);

/// Says why the launcher's count was lowered for this subject.
void note_fewer_connections(Launcher& launcher, const Subject& subject);

}  // namespace layerbench
