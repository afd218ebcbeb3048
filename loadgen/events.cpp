#include "loadgen/events.hpp"

#include <utility>

#include "base/text.hpp"
#include "loadgen/reply_parser.hpp"

namespace layerbench::loadgen {

EventScanner::EventScanner(std::string_view content_type)
    : server_sent_{equal_ignoring_case(trimmed(content_type.substr(0, content_type.find(';'))),
                                       "text/event-stream")} {}

std::string_view EventScanner::scan(std::string_view part, std::uint64_t& events, unsigned most) {
    for (std::size_t at = 0; at < part.size(); ++at) {
        const bool ends_event = server_sent_ ? ends_server_sent_event(part[at]) : ends_line_event(part[at]);
        if (ends_event && ++events == most) return part.substr(0, at + 1);
    }
    return part;
}

/// A line ends with CR, LF or both. With both, it ends at the CR, wherever the stream was cut into pieces.
bool EventScanner::ends_server_sent_event(char byte) {
    if (unmet_mark_.starts_with(byte)) {
        unmet_mark_.remove_prefix(1);
        return false;
    }
    unmet_mark_ = {};
    if (std::exchange(after_return_, byte == '\r') && byte == '\n') return false;
    const bool ends_line = byte == '\r' || byte == '\n';
    if (unmet_name_ == ":" && (byte == ':' || ends_line)) has_data_ = true;
    unmet_name_ = ends_line ? "data:" : unmet_name_.starts_with(byte) ? unmet_name_.substr(1) : "";
    return std::exchange(line_is_empty_, ends_line) && ends_line && std::exchange(has_data_, false);
}

bool EventScanner::ends_line_event(char byte) {
    return byte != '\r' && !std::exchange(line_is_empty_, byte == '\n') && byte == '\n';
}

}  // namespace layerbench::loadgen
