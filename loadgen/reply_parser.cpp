#include "loadgen/reply_parser.hpp"

#include <algorithm>
#include <charconv>

namespace layerbench::loadgen {
namespace {

constexpr std::uint64_t max_header_bytes = 1 << 20;

std::string_view trim(std::string_view text) {
    while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
    while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
    return text;
}

/// Removes and returns the first item of a comma-separated list.
std::string_view next_item(std::string_view& list) {
    const std::string_view item = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), item.size() + 1));
    return trim(item);
}

std::optional<std::uint64_t> number(std::string_view text, int base) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return value;
}

}  // namespace

bool equal_ignoring_case(std::string_view a, std::string_view b) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c; };
    return std::ranges::equal(a, b, {}, lower, lower);
}

std::string_view header_in(const Reply& reply, std::string_view name) {
    for (const Header& header : reply.headers) {
        if (equal_ignoring_case(header.name, name)) return header.value;
    }
    return {};
}

ReplyParser::Step ReplyParser::feed(std::string_view& input) {
    while (!input.empty() && state_ != State::done && error_.empty()) {
        if (state_ == State::body || state_ == State::chunk || state_ == State::until_close) {
            take_body(input);
        } else {
            take_line(input);
        }
    }
    if (!error_.empty()) return Step::malformed;
    return state_ == State::done ? Step::done : Step::need_more;
}

void ReplyParser::reset() {
    state_ = State::status_line;
    reply_.body_bytes = reply_.events = reply_.interim_bytes = line_bytes_ = 0;
    reply_.body.clear();
    line_.clear();
    error_ = {};
}

void ReplyParser::take_body(std::string_view& input) {
    std::string_view part = state_ == State::until_close ? input : input.substr(0, remaining_);
    if (options_.count_events && state_ != State::body)
        part = scanner_.scan(part, reply_.events, options_.most_events);
    input.remove_prefix(part.size());
    reply_.body_bytes += part.size();
    if (options_.keep_body) reply_.body.append(part);
    if (options_.most_events > 0 && reply_.events == options_.most_events) {
        reply_.keep_alive = false;
        state_ = State::done;
        return;
    }
    if (state_ == State::until_close) return;
    remaining_ -= part.size();
    line_bytes_ = 0;
    if (remaining_ == 0) state_ = state_ == State::chunk ? State::chunk_end : State::done;
}

void ReplyParser::take_line(std::string_view& input) {
    const std::size_t end = input.find('\n');
    std::string_view line = input.substr(0, end == std::string_view::npos ? end : end + 1);
    input.remove_prefix(line.size());
    line_bytes_ += line.size();
    if (line_bytes_ > max_header_bytes) {
        error_ = "its headers are longer than 1 MiB";
        return;
    }
    if (!line_.empty() || end == std::string_view::npos) line = line_.append(line);
    // Checked before the line is whole: another protocol may never send a line feed.
    if (state_ == State::status_line && !std::string_view{"HTTP/1."}.starts_with(line.substr(0, 7))) {
        error_ = "it does not start with HTTP/1.x";
        return;
    }
    if (end == std::string_view::npos) return;
    if (!line.ends_with("\r\n")) {
        error_ = "a line ends without a carriage return";
        return;
    }
    on_line(line.substr(0, line.size() - 2));
    line_.clear();
}

void ReplyParser::on_line(std::string_view line) {
    switch (state_) {
        case State::status_line: return on_status_line(line);
        case State::header: return line.empty() ? on_headers_end() : on_header(line);
        case State::chunk_size: return on_chunk_size(line);
        case State::chunk_end:
            if (!line.empty()) error_ = "a chunk is longer than its size says";
            state_ = State::chunk_size;
            return;
        default:
            if (line.empty()) state_ = State::done;
    }
}

void ReplyParser::on_status_line(std::string_view line) {
    const bool shaped = line.size() >= 12 && (line[7] == '0' || line[7] == '1') && line[8] == ' ' &&
                        (line.size() == 12 || line[12] == ' ');
    const auto status = shaped ? number(line.substr(9, 3), 10) : std::nullopt;
    if (!status || *status < 100) {
        error_ = "its status line is malformed";
        return;
    }
    reply_.status = static_cast<int>(*status);
    reply_.keep_alive = line[7] == '1';
    reply_.headers.clear();
    reply_.coding.clear();
    content_length_.reset();
    chunked_ = asked_to_close_ = false;
    scanner_ = {};
    state_ = State::header;
}

void ReplyParser::on_header(std::string_view line) {
    const std::size_t colon = line.find(':');
    if (colon == 0 || colon == std::string_view::npos || line.front() == ' ' || line.front() == '\t') {
        error_ = "a header line has no name";
        return;
    }
    const std::string_view name = line.substr(0, colon);
    std::string_view value = trim(line.substr(colon + 1));
    if (options_.keep_headers || (options_.keep_cookies && equal_ignoring_case(name, "set-cookie")))
        reply_.headers.push_back({std::string{name}, std::string{value}});
    if (equal_ignoring_case(name, "content-length")) {
        do {
            const auto length = number(next_item(value), 10);
            if (!length || length != content_length_.value_or(*length)) error_ = "its Content-Length is bad";
            content_length_ = length;
        } while (!value.empty());
    } else if (equal_ignoring_case(name, "transfer-encoding")) {
        while (!value.empty()) chunked_ = equal_ignoring_case(next_item(value), "chunked");
    } else if (options_.count_events && equal_ignoring_case(name, "content-type")) {
        scanner_ = EventScanner{value};
    } else if (options_.keep_body && equal_ignoring_case(name, "content-encoding")) {
        reply_.coding.append(reply_.coding.empty() ? "" : ", ").append(value);
    } else if (equal_ignoring_case(name, "connection")) {
        while (!value.empty()) {
            const std::string_view option = next_item(value);
            asked_to_close_ = asked_to_close_ || equal_ignoring_case(option, "close");
            reply_.keep_alive = reply_.keep_alive || equal_ignoring_case(option, "keep-alive");
        }
    }
}

void ReplyParser::on_headers_end() {
    if (asked_to_close_) reply_.keep_alive = false;
    if (chunked_ && content_length_) {
        error_ = "it has both Content-Length and chunked encoding";
    } else if (reply_.status < 200 && reply_.status != 101) {
        reply_.interim_bytes = line_bytes_;
        state_ = State::status_line;
    } else if (options_.answers_head || reply_.status == 101 || reply_.status == 204 ||
               reply_.status == 304) {
        reply_.framing = Framing::no_body;
        state_ = State::done;
    } else if (chunked_) {
        reply_.framing = Framing::chunked;
        state_ = State::chunk_size;
    } else if (content_length_) {
        reply_.framing = Framing::content_length;
        remaining_ = *content_length_;
        state_ = remaining_ == 0 ? State::done : State::body;
    } else {
        reply_.framing = Framing::until_close;
        reply_.keep_alive = false;
        state_ = State::until_close;
    }
}

void ReplyParser::on_chunk_size(std::string_view line) {
    const auto size = number(trim(line.substr(0, line.find(';'))), 16);
    if (!size) {
        error_ = "a chunk's size is malformed";
        return;
    }
    remaining_ = *size;
    state_ = remaining_ == 0 ? State::trailer : State::chunk;
}

}  // namespace layerbench::loadgen
