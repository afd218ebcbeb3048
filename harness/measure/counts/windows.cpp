#include "harness/measure/counts/windows.hpp"

#include <algorithm>

#include "harness/analysis/counts/counted_run.hpp"

namespace layerbench {

Totals rise_between(Totals before, const Totals& after) {
    Totals rise;
    for (const auto& [name, total] : after) rise[name] = total - before[name];
    return rise;
}

CountSamples count_in_windows(Pacer& pacer, Counter counter, unsigned most_requests, const ReadTotals& read) {
    constexpr int windows = 3;
    CountSamples samples{.requests = pacer.affordable(most_requests)};
    pacer.send(std::min(samples.requests, 50U));
    Totals before = read();
    auto since = Clock::now();
    const auto close_window = [&] {
        const Totals after = read();
        const Duration time = Clock::now() - since;
        since += time;
        return Window{seconds(time), rise_between(std::exchange(before, after), after)};
    };
    for (int i = 0; i < windows; ++i) {
        pacer.send(samples.requests);
        samples.windows.push_back(close_window());
    }
    // A reading may wake the server, at a cost that each window paid once. One more reading shows it.
    if (is_even(samples) && !is_exact(samples)) samples.idle = close_window();
    if (is_exact(samples)) return samples;
    const Duration time = from_seconds(samples.windows.back().seconds);
    pacer.wait(std::clamp<Duration>(windows * time, 300ms, 1100ms));
    samples.idle = close_window();
    if (std::ranges::none_of(summarize_run(counter, samples).metrics,
                             [](const auto& named) { return named.second.background.has_value(); }))
        return samples;
    for (unsigned i = 0; i < samples.requests; ++i) {
        pacer.send(1);
        pacer.wait(time / samples.requests);
    }
    samples.slow = close_window();
    return samples;
}

}  // namespace layerbench
