#include "harness/analysis/pairs.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

struct Totals {
    double requests = 0;
    double wall_ns = 0;
    double client_bound_ns = 0;
    std::optional<double> cpu_ns = 0;

    [[nodiscard]] std::optional<double> value(Metric metric) const {
        if (requests == 0) return std::nullopt;
        if (metric == Metric::requests_per_second) return requests / wall_ns * 1e9;
        return cpu_ns ? std::optional{*cpu_ns / requests} : std::nullopt;
    }
};

Totals totals_of(std::span<const Slice> slices, Side side) {
    Totals totals;
    for (const Slice& slice : slices) {
        if (slice.side != side) continue;
        totals.requests += static_cast<double>(slice.requests);
        totals.wall_ns += slice.wall_ns;
        if (slice.client_bound) totals.client_bound_ns += slice.wall_ns;
        totals.cpu_ns =
            totals.cpu_ns && slice.cpu_ns ? std::optional{*totals.cpu_ns + *slice.cpu_ns} : std::nullopt;
    }
    return totals;
}

std::optional<double> value_in(const Pair& pair, Side side, Metric metric) {
    const PairLatency& latency = side == Side::base ? pair.base : pair.head;
    switch (metric) {
        case Metric::unloaded_latency_p50_us: return latency.unloaded_p50_us;
        case Metric::latency_p50_us: return latency.p50_us;
        case Metric::latency_p99_us: return latency.p99_us;
        default: return totals_of(pair.slices, side).value(metric);
    }
}

std::optional<double> log_ratio(std::optional<double> head, std::optional<double> base) {
    return head > 0 && base > 0 ? std::optional{std::log(*head / *base)} : std::nullopt;
}

}  // namespace

PairRatios ratios_of(std::span<const Slice> slices) {
    const Totals base = totals_of(slices, Side::base);
    const Totals head = totals_of(slices, Side::head);
    PairRatios ratios{.base_client_bound = base.client_bound_ns > base.wall_ns / 2,
                      .head_client_bound = head.client_bound_ns > head.wall_ns / 2};
    for (const Metric metric : {Metric::cpu_ns_per_request, Metric::requests_per_second}) {
        ratios[metric] = log_ratio(head.value(metric), base.value(metric));
    }
    return ratios;
}

PairRatios ratios_of(const Pair& pair) {
    PairRatios ratios = ratios_of(pair.slices);
    for (const Metric metric :
         {Metric::unloaded_latency_p50_us, Metric::latency_p50_us, Metric::latency_p99_us}) {
        ratios[metric] = log_ratio(value_in(pair, Side::head, metric), value_in(pair, Side::base, metric));
    }
    return ratios;
}

std::vector<double> values_of(const std::vector<Pair>& pairs, Side side, Metric metric) {
    std::vector<double> values;
    for (const Pair& pair : pairs) {
        if (const auto value = value_in(pair, side, metric)) values.push_back(*value);
    }
    return values;
}

Contrasts estimate(const std::vector<PairRatios>& pairs, std::optional<double> z) {
    Contrasts contrasts;
    for (const Metric metric : timings) {
        std::vector<double> logs;
        for (const PairRatios& pair : pairs) {
            if (pair[metric]) logs.push_back(*pair[metric]);
        }
        Contrast& contrast = contrasts[metric];
        if (logs.empty()) {
            contrast.unavailable = "no pair measured it";
            continue;
        }
        const Estimate mean = trimmed_mean(std::move(logs));
        contrast.ratio = std::exp(mean.centre);
        // Past e^5 an interval says nothing, and may overflow.
        if (const auto half = mean.half_width(z ? *z : two_sided_z(0.01)); half && *half < 5) {
            contrast.low = std::exp(mean.centre - *half);
            contrast.high = std::exp(mean.centre + *half);
        }
    }
    const auto limited = std::ranges::count_if(
        pairs, [](const PairRatios& pair) { return pair.base_client_bound || pair.head_client_bound; });
    contrasts[Metric::requests_per_second].client_bound = limited * 2 > std::ssize(pairs);
    return contrasts;
}

Figure scaled_figure(const Comparison& comparison, Metric metric, double base_value) {
    const Contrast& contrast = comparison.metrics.at(metric);
    std::vector<double> values;
    for (const Pair& pair : comparison.pairs) {
        if (const auto log = ratios_of(pair)[metric]) values.push_back(base_value * std::exp(*log));
    }
    Figure figure = spread_figure(values, *contrast.method, contrast.unavailable);
    if (figure.value) figure.value = base_value * *contrast.ratio;
    return figure;
}

Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason) {
    if (values.empty()) return Figure::missing(reason);
    const auto [min, max] = std::ranges::minmax(values);
    return {.value = median(values), .min = min, .max = max, .method = method};
}

}  // namespace layerbench
