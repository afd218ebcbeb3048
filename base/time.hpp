#pragma once

#include <chrono>
#include <ctime>
#include <optional>

namespace layerbench {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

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
