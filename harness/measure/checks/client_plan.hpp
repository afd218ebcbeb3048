#pragma once

#include <algorithm>
#include <vector>

#include "harness/subject/subject.hpp"

namespace layerbench {

/// What awkward clients ask for, and how long they wait. It is the same for all the servers.
struct ClientPlan {
    unsigned main_entry = 0;
    unsigned download = 0;        ///< The entry with the largest reply.
    unsigned upload = 0;          ///< The one with the largest request.
    std::size_t reply_bytes = 1;  ///< The least that a server answers the download with.
    std::size_t body_bytes = 0;   ///< Of that reply.
    Duration reply_time{0};       ///< The longest that a server takes for one of those entries.
    Duration service_time{0};     ///< The longest between two replies under load.
    Duration arrival_time{0};     ///< That, with a handshake.
    unsigned most_pipelined = 0;  ///< Before some server ends the connection, or holds streams back.
    unsigned threads = 1;         ///< The most that work in a server.

    /// Up to `most` clients, who give a slow server no more than a few milliseconds of work together.
    [[nodiscard]] unsigned affordable(unsigned most) const {
        return std::min(most,
                        std::max(2U, static_cast<unsigned>(16ms / std::max<Duration>(arrival_time, 1us))));
    }

    /// After so long a silence, a client stops waiting.
    [[nodiscard]] Duration patience() const { return 200ms + 4 * reply_time; }

    /// After so long a silence, a server has failed.
    [[nodiscard]] Duration limit() const { return 1s + 8 * reply_time; }
};

ClientPlan client_plan_for(const Setup& setup, const std::vector<const Subject*>& examined);

/// Whether an HTTP/1.1 entry has a body.
bool uploads(const Setup& setup);

}  // namespace layerbench
