#include "harness/measure/windows.hpp"

#include <algorithm>

#include "harness/analysis/counts.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr int windows = 3;

}  // namespace

Pacer::Pacer(Server& server, Connections connections) : server_{server}, load_{server, connections} {}

void Pacer::send(unsigned requests) {
    wait_until_idle();
    for (unsigned i = 0; i < requests; ++i) {
        load_.run({.requests = 1});
        wait_until_idle();
    }
}

unsigned Pacer::affordable(unsigned most) const {
    const auto tens = 50ms / std::max<Duration>(server_.subject().traits.unloaded_latency, 1us);
    return static_cast<unsigned>(std::clamp<std::int64_t>(tens * 10, 10, most));
}

void Pacer::wait_until_idle() {
    const bool hopeless = server_.subject().traits.busy_polls || times_never_idle_ >= 3;
    if (!server_.tree().settle(hopeless ? 200us : 500ms).idle) ++times_never_idle_;
}

CountSamples count_in_windows(Pacer& pacer, unsigned most_requests, const ReadTotals& read) {
    CountSamples samples{.requests = pacer.affordable(most_requests)};
    pacer.send(std::min(samples.requests, 50U));
    Totals before = read();
    auto since = Clock::now();
    const auto close_window = [&] {
        Totals after = read();
        Window window{.seconds = seconds(Clock::now() - since)};
        since = Clock::now();
        for (const auto& [name, total] : after) window.counts[name] = total - before[name];
        before = std::move(after);
        return window;
    };
    for (int i = 0; i < windows; ++i) {
        pacer.send(samples.requests);
        samples.windows.push_back(close_window());
    }
    if (!is_exact(samples)) {
        pause_for(std::clamp<Duration>(from_seconds(windows * samples.windows.back().seconds), 300ms, 1s));
        samples.idle = close_window();
    }
    return samples;
}

}  // namespace layerbench
