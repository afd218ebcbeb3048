#pragma once

#include <chrono>
#include <cstdint>

namespace layerbench::probe {

/// Spreads the bits of `value` evenly. Different values give different results.
constexpr std::uint64_t scramble(std::uint64_t value) noexcept {
    value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9U;
    value = (value ^ (value >> 27U)) * 0x94D049BB133111EBU;
    return value ^ (value >> 31U);
}

/// The number at `index` in the SplitMix64 sequence that starts from `seed`.
constexpr std::uint64_t random_at(std::uint64_t seed, std::uint64_t index) noexcept {
    return scramble(seed + (index + 1) * 0x9E3779B97F4A7C15U);
}

/// True once in `period` calls on average. Random, since every Nth could fall in step with the work.
inline bool one_in(std::uint32_t period) noexcept {
    thread_local std::uint64_t draws = 0;
    if (draws == 0) draws = scramble(std::chrono::steady_clock::now().time_since_epoch().count());
    return (random_at(0, draws++) >> 32U) * period >> 32U == 0;
}

}  // namespace layerbench::probe
