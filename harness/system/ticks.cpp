#include "harness/system/ticks.hpp"

namespace layerbench {
namespace {

/// Until every CPU has dealt with it.
constexpr Duration length_of_tick = 40us;

/// The coarse clock moves once in each tick.
Duration time_between_ticks() {
    timespec resolution{};
    ::clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return Duration{resolution.tv_nsec};
}

Duration wait_for_tick() {
    for (const auto coarse = read_clock(CLOCK_MONOTONIC_COARSE);
         read_clock(CLOCK_MONOTONIC_COARSE) == coarse;)
        continue;
    const Duration seen = *read_clock(CLOCK_MONOTONIC);
    while (*read_clock(CLOCK_MONOTONIC) < seen + length_of_tick) continue;
    return seen;
}

}  // namespace

void avoid_tick(Duration time) {
    static const Duration period = time_between_ticks();
    if (time > period / 2) return;
    static Duration last_seen = wait_for_tick();
    if (period - (*read_clock(CLOCK_MONOTONIC) - last_seen) % period < time + length_of_tick)
        last_seen = wait_for_tick();
}

}  // namespace layerbench
