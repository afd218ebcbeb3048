#include "clock.hpp"

#include <fstream>
#include <limits>
#include <string>
#include <thread>

namespace layerbench::probe {
namespace {

struct BothClocks {
    Ticks ticks = 0;
    std::chrono::steady_clock::time_point time;
};

// Of several tries, the one that was interrupted least.
BothClocks read_both(const Clock& counter) {
    BothClocks best;
    Ticks narrowest = std::numeric_limits<Ticks>::max();
    for (int attempt = 0; attempt < 16; ++attempt) {
        const Ticks before = counter.now();
        const auto time = std::chrono::steady_clock::now();
        const Ticks width = counter.now() - before;
        if (width >= narrowest) continue;
        narrowest = width;
        best = {before + width / 2, time};
    }
    return best;
}

}  // namespace

Clock Clock::measure() {
    Clock clock;
    std::string source;
    std::ifstream{"/sys/devices/system/clocksource/clocksource0/current_clocksource"} >> source;
    if (source != "tsc") return clock;

    clock.reads_counter_ = true;
    const BothClocks first = read_both(clock);
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    const BothClocks last = read_both(clock);
    clock.ns_per_tick_ = std::chrono::duration<double, std::nano>{last.time - first.time}.count() /
                         static_cast<double>(last.ticks - first.ticks);
    return clock;
}

Clock Clock::calibrated() {
    static const Clock clock = measure();
    return clock;
}

}  // namespace layerbench::probe
