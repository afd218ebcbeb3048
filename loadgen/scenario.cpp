#include "loadgen/scenario.hpp"

#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <chrono>

namespace layerbench::loadgen {

namespace {

std::atomic<std::uint64_t>& next_in_sequence() {
    // Starting from the time of day keeps clear of the rows that earlier runs left in a database.
    static std::atomic<std::uint64_t> next = [] {
        const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
        return 100'000'000'000'000 + static_cast<std::uint64_t>(now) % 80'000'000'000 * 10'000;
    }();
    return next;
}

}  // namespace

std::uint64_t reserve_sequence(std::uint64_t count) {
    return next_in_sequence().fetch_add(count, std::memory_order_relaxed);
}

void restart_sequence(std::uint64_t first) {
    next_in_sequence() = first;
}

void Request::append_to(std::string& out) const {
    const std::size_t start = out.size();
    out += bytes;
    if (sequence_offsets.empty()) return;
    const std::uint64_t number = reserve_sequence(1);
    for (const std::size_t offset : sequence_offsets) {
        char* digits = &out[start + offset];
        std::to_chars(digits, digits + sequence_digits, number);
    }
}

std::optional<Fault> check_reply(const Reply& reply, const Expectation& expectation) {
    if (expectation.is_failure(reply.status)) return std::nullopt;
    if (expectation.status ? reply.status != *expectation.status : reply.status / 100 != 2) {
        return Fault{Fault::Kind::status,
                     fmt::format("answered with status {}, not {}", reply.status,
                                 expectation.status ? std::to_string(*expectation.status) : "2xx")};
    }
    if (reply.body_bytes < expectation.min_body_bytes || reply.body_bytes > expectation.max_body_bytes) {
        return Fault{Fault::Kind::body,
                     fmt::format("sent a body of {} bytes, where its first replies allow {} to {}",
                                 reply.body_bytes, expectation.min_body_bytes, expectation.max_body_bytes)};
    }
    if (expectation.body && reply.body != *expectation.body) {
        return Fault{Fault::Kind::body, "sent a body that differs from that of its first replies"};
    }
    if (reply.body.find(expectation.body_contains) == std::string::npos) {
        return Fault{Fault::Kind::body,
                     fmt::format("sent a body that does not contain \"{}\"", expectation.body_contains)};
    }
    return std::nullopt;
}

}  // namespace layerbench::loadgen
