#pragma once

#include <cstdint>
#include <string_view>

namespace layerbench::loadgen {

/// Counts the events of a streamed body. A server-sent event ends with an empty line. In any other stream,
/// each line is an event.
struct EventScanner {
    bool server_sent = false;
    bool line_is_empty = true;

    /// Adds to `events`, and returns the part up to the end of event number `most`. Zero is no limit.
    std::string_view scan(std::string_view part, std::uint64_t& events, unsigned most) {
        for (std::size_t at = 0; at < part.size(); ++at) {
            if (part[at] == '\r') continue;
            const bool ends_event = part[at] == '\n' && line_is_empty == server_sent;
            line_is_empty = part[at] == '\n';
            if (ends_event && ++events == most) return part.substr(0, at + 1);
        }
        return part;
    }
};

}  // namespace layerbench::loadgen
