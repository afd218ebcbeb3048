#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <list>
#include <mutex>
#include <optional>

namespace layerbench::servers {

/// The open connections, for one watchdog to time out and drain. A request pays for a clock read
/// and a store, not for a timer. The watchdog only ever calls shutdown(2), which is safe from any
/// thread, so connections need no strand.
class Roster {
public:
    using Clock = std::chrono::steady_clock;

    /// How it is known that a connection has no request in flight.
    enum class Rest {
        by_bytes,  ///< It has answered all that TCP has received. That sees half a request, too.
        is_told,   ///< Where a connection's bytes are not all requests.
    };

    /// A connection's place on the roster. Must be destroyed before its socket is closed.
    class Entry {
    public:
        Entry(Roster& roster, int descriptor, Rest rest);
        ~Entry();

        /// Gives the client a fresh allowance of time, where the roster has a timeout.
        void restart_deadline() {
            if (roster_.timeout_)
                deadline_.store(no_earlier_than_now() + *roster_.timeout_, std::memory_order_relaxed);
        }

        /// Records that a request of this many bytes has had its reply.
        void answered(std::size_t bytes) {
            answered_bytes_.store(answered_bytes_.load(std::memory_order_relaxed) + bytes,
                                  std::memory_order_relaxed);
        }

        void set_busy(bool busy) { busy_.store(busy, std::memory_order_relaxed); }

        [[nodiscard]] bool draining() const { return roster_.draining_.load(std::memory_order_relaxed); }

    private:
        friend Roster;

        [[nodiscard]] bool is_at_rest() const;

        Roster& roster_;
        int descriptor_;
        Rest rest_;
        std::atomic<bool> busy_{false};
        std::atomic<Clock::time_point> deadline_{Clock::time_point::max()};
        std::atomic<std::uint64_t> answered_bytes_{0};
        std::list<Entry*>::iterator place_;
    };

    explicit Roster(std::optional<Clock::duration> timeout) : timeout_{timeout} {}

    /// Ends the connections whose deadline has passed. Returns the time until another one can.
    Clock::duration end_overdue();

    /// Ends the connections that have no request in flight, and has the others close after their
    /// reply. Returns how many are still open.
    std::size_t drain();

private:
    /// The time at the kernel's last tick, which is far cheaper to read, plus the longest tick.
    static Clock::time_point no_earlier_than_now() {
        timespec time;
        ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
        return Clock::time_point{std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec} +
                                 std::chrono::milliseconds{10}};
    }

    const std::optional<Clock::duration> timeout_;
    std::atomic<bool> draining_{false};
    std::mutex mutex_;
    std::list<Entry*> entries_;
};

}  // namespace layerbench::servers
