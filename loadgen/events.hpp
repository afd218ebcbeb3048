#pragma once

#include <cstdint>
#include <string_view>

namespace layerbench::loadgen {

/// Counts the events of a streamed body. Server-sent events are read as the HTML standard has it: an empty
/// line ends one, but only after a `data` field. In any other stream, each line is an event.
class EventScanner {
public:
    explicit EventScanner(std::string_view content_type);
    EventScanner() = default;

    /// Adds to `events`, and returns the part up to the end of event number `most`. Zero is no limit.
    std::string_view scan(std::string_view part, std::uint64_t& events, unsigned most);

private:
    bool ends_server_sent_event(char byte);
    bool ends_line_event(char byte);

    bool server_sent_ = false;
    bool after_return_ = false;
    bool line_is_empty_ = true;
    bool has_data_ = false;
    std::string_view unmet_mark_ = "\xEF\xBB\xBF";  ///< What is left of a byte order mark at the start.
    std::string_view unmet_name_ = "data:";         ///< What the line has yet to match. Empty if it cannot.
};

}  // namespace layerbench::loadgen
