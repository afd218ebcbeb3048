#pragma once

#include <chrono>
#include <cstdint>

namespace layerbench::probe {

/// A raw reading of the clock. Only differences mean anything.
using Ticks = std::uint64_t;

/// The cheapest steady clock of this machine: the time-stamp counter where the kernel itself trusts
/// it to agree between CPUs, else `std::chrono::steady_clock`.
class Clock {
public:
    /// The first call takes about 5 ms, to learn the counter's rate.
    static Clock calibrated();

    [[nodiscard]] Ticks now() const noexcept {
#if defined(__x86_64__)
        if (reads_counter_) return __builtin_ia32_rdtsc();
#endif
        return static_cast<Ticks>(
            std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count());
    }

    [[nodiscard]] std::chrono::nanoseconds length(Ticks ticks) const noexcept {
        constexpr double longest = 9e18;
        const double ns = static_cast<double>(ticks) * ns_per_tick_;
        return std::chrono::nanoseconds{static_cast<std::int64_t>(ns < longest ? ns : longest)};
    }

    /// Zero if `end` comes first, as it can by a few ticks between CPUs.
    [[nodiscard]] std::chrono::nanoseconds between(Ticks start, Ticks end) const noexcept {
        return length(end > start ? end - start : 0);
    }

    [[nodiscard]] Ticks ticks_in(std::chrono::nanoseconds time) const noexcept {
        return static_cast<Ticks>(static_cast<double>(time.count()) / ns_per_tick_);
    }

private:
    Clock() = default;
    static Clock measure();

    bool reads_counter_ = false;
    double ns_per_tick_ = 1;
};

}  // namespace layerbench::probe
