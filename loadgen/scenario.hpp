#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/reply_parser.hpp"

namespace layerbench::loadgen {

/// Every sequence number has this many digits, no leading zero, and is exact as a double.
inline constexpr std::size_t sequence_digits = 15;

/// Reserves `count` numbers that this process never hands out again, and returns the first.
std::uint64_t reserve_sequence(std::uint64_t count);
/// Goes on from `first`, which another process has reserved for this one.
void restart_sequence(std::uint64_t first);

/// A request as it goes on the wire.
struct Request {
    std::string bytes;
    std::vector<std::size_t> sequence_offsets;  ///< Where each copy gets its own number.

    [[nodiscard]] bool is_head() const { return bytes.starts_with("HEAD "); }

    /// Appends one copy, with a fresh sequence number, to `out`.
    void append_to(std::string& out) const;
};

/// What every reply must look like.
struct Expectation {
    std::optional<int> status;  ///< Any 2xx when absent.
    std::uint64_t min_body_bytes = 0;
    std::uint64_t max_body_bytes = std::numeric_limits<std::uint64_t>::max();
    std::optional<std::string> body;
    std::string body_contains;
    std::vector<int> failures;  ///< Statuses of failures that are expected. Their bodies are not checked.

    [[nodiscard]] bool is_failure(int reply_status) const {
        return std::ranges::count(failures, reply_status) != 0;
    }
    [[nodiscard]] bool needs_body() const { return body || !body_contains.empty(); }
};

/// A way in which a server failed to do the work.
struct Fault {
    enum class Kind {
        status,     ///< The wrong status.
        body,       ///< The wrong body, or the wrong length of it.
        malformed,  ///< Not HTTP, or cut short.
        surplus,    ///< More replies than requests.
        closed,     ///< A new connection was refused, or closed with no reply.
        stalled,    ///< No reply within the timeout.
    };

    Kind kind;
    std::string detail;            ///< Reads on from "the server".
    double events_per_second = 0;  ///< Where a recorded reply was given up while its stream still flowed.
};

std::optional<Fault> check_reply(const Reply& reply, const Expectation& expectation);

/// What to send, and what must come back.
struct Scenario {
    Request request;
    Expectation expectation;
    unsigned events = 0;  ///< For a stream with no end: after this many, the reply counts as whole.
};

}  // namespace layerbench::loadgen
