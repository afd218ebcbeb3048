#include "harness/load/load_source.hpp"

#include <algorithm>

namespace layerbench {

LoadReport report_of(const loadgen::Tally& tally) {
    const loadgen::Histogram& latency = tally.success_latency();
    return {.requests = tally.requests,
            .failures = tally.failures,
            .elapsed = tally.elapsed,
            .cpu = tally.cpu,
            .latency = latency,
            .p50 = latency.quantile(0.5),
            .p99 = latency.quantile(0.99),
            .latency_unavailable = latency.count() == 0 ? "no request succeeded" : "",
            .fell_behind = tally.fell_behind()};
}

bool is_saturated(Duration cpu, Duration wall, std::size_t threads, std::size_t cpus) {
    return seconds(cpu) >= 0.92 * static_cast<double>(std::min(threads, cpus)) * seconds(wall);
}

}  // namespace layerbench
