#pragma once

#include "loadgen/clock.hpp"

namespace layerbench {

using namespace std::chrono_literals;
using loadgen::Clock;
using loadgen::Duration;
using loadgen::from_seconds;
using loadgen::seconds;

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
