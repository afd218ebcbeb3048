#include "harness/load/load_source.hpp"

#include <algorithm>

namespace layerbench {

LoadReport report_of(loadgen::Tally tally) {
    return {.requests = tally.requests,
            .failures = tally.failures,
            .elapsed = tally.elapsed,
            .cpu = tally.cpu,
            .latency = std::move(tally.success_latency()),
            .latency_unavailable = tally.failures == tally.requests ? "no request succeeded" : "",
            .dropped = tally.dropped,
            .samples = std::move(tally.samples),
            .fell_behind = tally.fell_behind()};
}

bool is_saturated(Duration cpu, Duration wall, std::size_t threads, std::size_t cpus) {
    return seconds(cpu) >= 0.92 * static_cast<double>(std::min(threads, cpus)) * seconds(wall);
}

}  // namespace layerbench
