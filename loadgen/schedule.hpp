#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "base/time.hpp"

// When to send.
namespace layerbench::loadgen {

/// Part `index` of `total` split into `parts` that differ by one at most.
inline std::uint64_t share_of(std::uint64_t total, std::uint64_t parts, std::uint64_t index) {
    return total / parts + (index < total % parts ? 1 : 0);
}

/// When a burst of load stops sending: at whichever limit comes first.
struct Burst {
    Duration time = 24h;
    std::uint64_t requests = std::numeric_limits<std::uint64_t>::max();

    /// Requests per second, each timed from its scheduled moment. Without it, a connection sends
    /// as soon as it has been answered.
    std::optional<double> rate;

    /// Where above zero, the load is this many volleys: every connection sends, and none sends again until
    /// all have been answered.
    unsigned volleys = 0;

    /// Follow-ups go out at once and past the limits, which then count visits. Otherwise each is a request
    /// like any other, and a visit that a burst leaves unfinished goes on in the next.
    bool whole_visits = false;
    std::optional<unsigned> entry;      ///< Only this one's visits, in place of the mix.
    std::optional<std::uint64_t> seed;  ///< Starts the order afresh.

    /// Poll rather than sleep. On loopback the server pays for waking the generator, and so does the latency.
    bool spin = false;
    bool samples_replies = false;  ///< Keeps a few whole, spread over the burst.
    double phase = 0;  ///< At a fixed rate: when the first request is due, as a share of the interval.

    /// What falls to one of several generators or threads. At a fixed rate they take the moments in turn.
    [[nodiscard]] Burst share(std::size_t parts, std::size_t index) const;
};

/// Says when each request of a burst is due. It reads no clock: the caller tells it the time.
class Schedule {
public:
    /// One with nothing to send.
    Schedule() = default;
    Schedule(const Burst& burst, Clock::time_point start)
        : burst_{burst}, start_{start}, end_{start + burst.time} {}

    /// When the next request is due, which may be in the past. Nothing once sending is over.
    [[nodiscard]] std::optional<Clock::time_point> next(Clock::time_point now) const {
        if (unsent() == 0 || is_out_of_time(now)) return std::nullopt;
        if (!burst_.rate) return now;
        return start_ + from_seconds((static_cast<double>(sent_) + burst_.phase) / *burst_.rate);
    }

    /// Moves on from the request that `next` gave.
    void advance() { ++sent_; }

    [[nodiscard]] bool is_out_of_time(Clock::time_point now) const { return now >= end_; }
    [[nodiscard]] std::uint64_t unsent() const { return burst_.requests - sent_; }

private:
    Burst burst_{.requests = 0};
    Clock::time_point start_;
    Clock::time_point end_;
    std::uint64_t sent_ = 0;
};

}  // namespace layerbench::loadgen
