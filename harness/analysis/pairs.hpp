#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "harness/result/result.hpp"

namespace layerbench {

/// The metrics that pairs measure, in the order of `Metric`.
inline constexpr std::array timings{Metric::cpu_ns_per_request, Metric::requests_per_second,
                                    Metric::unloaded_latency_p50_us, Metric::latency_p50_us,
                                    Metric::latency_p99_us};

/// One pair as a sample: the logarithm of head ÷ base in each timing that it has.
struct PairRatios {
    std::array<std::optional<double>, timings.size()> logs;
    bool base_client_bound = false;
    bool head_client_bound = false;

    std::optional<double>& operator[](Metric metric) { return logs.at(static_cast<std::size_t>(metric)); }
    const std::optional<double>& operator[](Metric metric) const {
        return logs.at(static_cast<std::size_t>(metric));
    }
};

/// CPU per request and req/s alone. Totals are divided, not slices averaged, so that a cost which
/// falls in only some slices still counts.
PairRatios ratios_of(std::span<const Slice> slices);

PairRatios ratios_of(const Pair& pair);

/// One side's own value in each pair that has it.
std::vector<double> values_of(const std::vector<Pair>& pairs, Side side, Metric metric);

/// Each timing's ratio and its interval at `z` deviations; by default a single look's, at 99%.
Contrasts estimate(const std::vector<PairRatios>& pairs, std::optional<double> z = std::nullopt);

/// Head's value in each pair had base's been `base_value` throughout, summed up as the ratio is. It
/// therefore agrees with the ratio, which two medians taken apart would not.
Figure scaled_figure(const Comparison& comparison, Metric metric, double base_value);

/// The median and spread of `values`, or the reason when there are none.
Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason);

}  // namespace layerbench
