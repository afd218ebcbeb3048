#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "base/time.hpp"
#include "loadgen/histogram.hpp"

// When to send.
namespace layerbench::loadgen {

/// Part `index` of `total` split into `parts` that differ by one at most.
inline std::uint64_t share_of(std::uint64_t total, std::uint64_t parts, std::uint64_t index) {
    return total / parts + (index < total % parts ? 1 : 0);
}

/// Which visits have their replies kept whole. The same seed picks the same ones.
enum class Samples { none, few, all };

/// When a burst of load stops sending: at whichever limit comes first.
struct Burst {
    Duration time = 24h;
    std::uint64_t requests = std::numeric_limits<std::uint64_t>::max();

    /// Requests per second, each timed from its scheduled moment. Without it, a connection sends
    /// as soon as it has been answered.
    std::optional<double> rate;

    /// With it, a fixed rate's requests come at random moments, as those of many unrelated clients do
    /// (Poisson arrivals). Their number stays exact. Without it, they are evenly spaced.
    std::optional<std::uint64_t> arrival_seed;

    /// Where above zero, the load is this many volleys: every connection sends, and none sends again until
    /// all have been answered.
    unsigned volleys = 0;

    /// Follow-ups go out at once and past the limits, which then count visits. Otherwise each is a request
    /// like any other, and a visit that a burst leaves unfinished goes on in the next.
    bool whole_visits = false;
    std::optional<unsigned> entry;      ///< Only this one's visits, in place of the mix.
    std::optional<std::uint64_t> seed;  ///< Starts the order afresh.
    std::optional<std::uint64_t> draw;  ///< With `entry`: the visit of a sample, once more.

    /// Poll rather than sleep. On loopback the server pays for waking the generator, and so does the latency.
    bool spin = false;
    Samples samples = Samples::none;
    double phase = 0;  ///< At a fixed rate: when the first request is due, as a share of the interval.

    /// What falls to one of several generators or threads. At a fixed rate they take the moments in turn.
    [[nodiscard]] Burst share(std::size_t parts, std::size_t index) const;
};

/// Says when each request of a burst is due. It reads no clock: the caller tells it the time.
class Schedule {
public:
    /// One with nothing to send.
    Schedule() = default;
    Schedule(const Burst& burst, Clock::time_point start);

    /// When the next request is due, which may be in the past. Nothing once sending is over.
    [[nodiscard]] std::optional<Clock::time_point> next(Clock::time_point now) const {
        if (unsent() == 0 || (is_out_of_time(now) && !owes_first_volley_)) return std::nullopt;
        return burst_.rate ? due_ : now;
    }

    /// Until this is called, a burst without a rate goes on, however late the caller is. A connection that
    /// got no request would look like one that the server left waiting.
    void end_first_volley() { owes_first_volley_ = false; }

    /// Moves on from the request that `next` gave.
    void advance() {
        ++sent_;
        if (burst_.rate && unsent() > 0) find_due();
    }

    [[nodiscard]] bool is_out_of_time(Clock::time_point now) const { return now >= end_; }
    [[nodiscard]] bool is_in_second_half(Clock::time_point moment) const {
        return moment - start_ > end_ - moment;
    }
    [[nodiscard]] std::uint64_t unsent() const { return burst_.requests - sent_; }

    /// At a fixed rate: the first and the last moment of the requests that are unsent.
    [[nodiscard]] std::pair<Clock::time_point, Clock::time_point> unsent_span() const {
        return {due_, unsent() > 1 ? std::max(due_, last_) : due_};
    }

private:
    void find_due();

    Burst burst_{.requests = 0};
    Clock::time_point start_;
    Clock::time_point end_;
    Clock::time_point last_;  ///< No request is due later.
    Clock::time_point due_;
    std::uint64_t sent_ = 0;
    bool owes_first_volley_ = !burst_.rate && burst_.time > 0s;
};

/// Finds the generator's own lateness: the stretches in which it did not look at its schedule, though it had
/// not gone to sleep. The host took its CPU then, or it was busy with one large reply.
class Absences {
public:
    Absences() = default;
    Absences(double rate, Clock::time_point start) : rate_{rate}, expected_by_{start} {}

    /// Records in `lateness` how late each request that fell due since the last look was noticed.
    void look(Clock::time_point now, Histogram& lateness) {
        if (rate_ > 0 && now - expected_by_ > shortest) record(now - expected_by_, lateness);
        expected_by_ = now;
    }

    void sleep_for(Duration time) { expected_by_ += std::max<Duration>(time, 0s); }

private:
    static constexpr Duration shortest = 200us;

    void record(Duration absence, Histogram& lateness);

    double rate_ = 0;
    double owed_ = 0;  ///< Less than one request, left over from earlier absences.
    Clock::time_point expected_by_;
};

}  // namespace layerbench::loadgen
