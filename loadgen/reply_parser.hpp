#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/events.hpp"

namespace layerbench::loadgen {

enum class Framing { no_body, content_length, chunked, until_close };

struct Header {
    std::string name;
    std::string value;

    friend bool operator==(const Header&, const Header&) = default;
};

/// What the parser learned of one final (not 1xx) reply.
struct Reply {
    int status = 0;  ///< HTTP's. Below 100, it is the grpc-status of a call that failed.
    Framing framing = Framing::no_body;
    bool keep_alive = true;
    std::uint64_t body_bytes = 0;
    std::uint64_t interim_bytes = 0;  ///< Taken by the 1xx replies that came first.
    std::uint64_t events = 0;         ///< Of a body of no stated length, when asked for.
    std::vector<Header> headers;      ///< Only when asked for.
    std::string body;                 ///< Only when asked for; without chunk framing.
    std::string coding;               ///< Of a body that is kept: its Content-Encoding, or grpc-encoding.
    bool is_grpc = false;
    std::shared_ptr<const std::string> decoded;  ///< That body without its compression, if it had any.

    [[nodiscard]] const std::string& content() const { return decoded ? *decoded : body; }
};

bool equal_ignoring_case(std::string_view a, std::string_view b);

/// Empty if the reply has no such header, or its headers were not kept.
std::string_view header_in(const Reply& reply, std::string_view name);

/// Finds where HTTP/1.x replies end, in bytes that arrive in pieces of any size. Owns no socket.
class ReplyParser {
public:
    struct Options {
        bool answers_head = false;
        bool keep_headers = false;
        bool keep_cookies = false;  ///< Set-Cookie, even if no other header is kept.
        bool keep_body = false;

        bool count_events = false;
        unsigned most_events = 0;  ///< The reply ends after this many, and its connection is spent.
    };

    enum class Step { need_more, done, malformed };

    explicit ReplyParser(Options options) : options_{options} {}

    /// Consumes from the front of `input`, up to the end of one reply.
    Step feed(std::string_view& input);

    /// The connection has ended. Returns whether that completes the reply.
    [[nodiscard]] bool ends_at_close() const { return state_ == State::until_close; }

    /// Only between replies.
    void set_options(Options options) { options_ = options; }

    /// Gets ready for the next reply.
    void reset();

    [[nodiscard]] bool started() const { return state_ != State::status_line || !line_.empty(); }
    [[nodiscard]] const Reply& reply() const { return reply_; }
    [[nodiscard]] Reply& reply() { return reply_; }

    /// Why the input is malformed.
    [[nodiscard]] std::string_view error() const { return error_; }

private:
    enum class State { status_line, header, body, chunk_size, chunk, chunk_end, trailer, until_close, done };

    void take_body(std::string_view& input);
    void take_line(std::string_view& input);
    void on_line(std::string_view line);
    void on_status_line(std::string_view line);
    void on_header(std::string_view line);
    void on_headers_end();
    void on_chunk_size(std::string_view line);

    Options options_;
    State state_ = State::status_line;
    Reply reply_;
    std::string line_;  ///< The start of a line whose end has not arrived.
    std::string_view error_;
    std::uint64_t line_bytes_ = 0;  ///< Since the reply began, or since its last chunk.
    std::uint64_t remaining_ = 0;
    std::optional<std::uint64_t> content_length_;
    bool chunked_ = false;
    EventScanner scanner_;
    bool asked_to_close_ = false;
};

}  // namespace layerbench::loadgen
