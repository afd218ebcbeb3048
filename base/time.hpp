#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <optional>

namespace layerbench {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;

/// The monotonic clock. A process that calls `beat` all the time also has it stand still while the process is
/// stopped, so that no timeout or deadline runs out meanwhile.
class Clock {
public:
    using time_point = std::chrono::steady_clock::time_point;

    static time_point now() {
        const time_point limit = limit_;  // Read in this order, since a stop may come between any two.
        const Duration lost = lost_;
        return std::min(std::chrono::steady_clock::now() - lost, limit);
    }

    /// Lets the clock run for up to `reach` more. For one thread only.
    static void beat(Duration reach) {
        const time_point limit = limit_;
        const time_point real = std::chrono::steady_clock::now();
        if (real - lost_.load() > limit) lost_ = real - limit;
        limit_ = real - lost_.load() + reach;
    }

private:
    static inline std::atomic<time_point> limit_{time_point::max()};
    static inline std::atomic<Duration> lost_{0s};
};

inline double seconds(Duration time) {
    return std::chrono::duration<double>{time}.count();
}

inline Duration from_seconds(double time) {
    return std::chrono::round<Duration>(std::chrono::duration<double>{time});
}

inline timespec to_timespec(Duration time) {
    return {time.count() / 1'000'000'000, time.count() % 1'000'000'000};
}

/// Nothing when the process is gone.
inline std::optional<clockid_t> cpu_clock_of(pid_t process) {
    clockid_t clock{};
    return ::clock_getcpuclockid(process, &clock) == 0 ? std::optional{clock} : std::nullopt;
}

/// Reads a POSIX clock. Nothing when it is the CPU clock of a process that is gone.
inline std::optional<Duration> read_clock(clockid_t clock) {
    timespec time{};
    if (::clock_gettime(clock, &time) != 0) return std::nullopt;
    return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

// Results hold plain numbers, with the unit in the key.
inline double in_ns(Duration time) {
    return static_cast<double>(time.count());
}

inline double in_ms(Duration time) {
    return in_ns(time) / 1e6;
}

inline std::optional<double> in_us(std::optional<Duration> time) {
    return time ? std::optional{in_ns(*time) / 1e3} : std::nullopt;
}

inline Duration from_ms(double ms) {
    return from_seconds(ms / 1e3);
}

}  // namespace layerbench
