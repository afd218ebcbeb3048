#include "harness/analysis/pairs.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

struct SideTotals {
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

SideTotals totals_of(std::span<const Slice> slices, Side side) {
    SideTotals totals;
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

Contrast ratio_with_interval(std::vector<double> logs, double z) {
    const Estimate mean = trimmed_mean(std::move(logs));
    Contrast contrast{.ratio = std::exp(mean.centre)};
    // Past e^5 an interval says nothing, and may overflow.
    if (const auto half = mean.half_width(z); half && *half < 5) {
        contrast.low = std::exp(mean.centre - *half);
        contrast.high = std::exp(mean.centre + *half);
    }
    return contrast;
}

Contrast estimate_one(const std::vector<PairRatios>& pairs, Metric metric, double z) {
    std::vector<double> typical;
    std::vector<double> totals;
    std::vector<double> gaps;
    for (const PairRatios& pair : pairs) {
        if (const auto& log = pair[metric]) {
            typical.push_back(log->typical);
            totals.push_back(log->total);
            gaps.push_back(log->total - log->typical);
        }
    }
    if (typical.empty()) return {.unavailable = "no pair measured it"};
    if (typical == totals) return ratio_with_interval(totals, z);
    Contrast by_totals = ratio_with_interval(totals, z);
    const Contrast gap = ratio_with_interval(gaps, z);
    if (gap.low && (*gap.low > 1 || *gap.high < 1)) return by_totals;
    Contrast contrast = ratio_with_interval(typical, z);
    contrast.totals_ratio = by_totals.ratio;
    contrast.totals_low = by_totals.low;
    contrast.totals_high = by_totals.high;
    return contrast;
}

}  // namespace

PairRatios ratios_of(std::span<const Slice> slices) {
    const SideTotals base = totals_of(slices, Side::base);
    const SideTotals head = totals_of(slices, Side::head);
    PairRatios ratios{.base_client_bound = base.client_bound_ns > base.wall_ns / 2,
                      .head_client_bound = head.client_bound_ns > head.wall_ns / 2};
    for (const Metric metric : {Metric::cpu_ns_per_request, Metric::requests_per_second}) {
        const auto total = log_ratio(head.value(metric), base.value(metric));
        std::vector<double> steps;
        for (std::size_t i = 0; i + 1 < slices.size(); i += 2) {
            const auto value = [&](Side side) { return totals_of(slices.subspan(i, 2), side).value(metric); };
            if (const auto step = log_ratio(value(Side::head), value(Side::base))) steps.push_back(*step);
        }
        if (total && !steps.empty()) ratios[metric] = LogRatio{median(steps), *total};
    }
    return ratios;
}

PairRatios ratios_of(const Pair& pair) {
    PairRatios ratios = ratios_of(pair.slices);
    for (const Metric metric :
         {Metric::unloaded_latency_p50_us, Metric::latency_p50_us, Metric::latency_p99_us}) {
        const auto log = log_ratio(value_in(pair, Side::head, metric), value_in(pair, Side::base, metric));
        if (log) ratios[metric] = LogRatio{*log, *log};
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

std::map<std::string, double> dependency_cpu_per_request(const std::vector<Pair>& pairs, Side side) {
    std::map<std::string, double> cpu;
    double requests = 0;
    for (const Pair& pair : pairs) {
        for (const Slice& slice : pair.slices) {
            if (slice.side != side) continue;
            requests += static_cast<double>(slice.requests);
            for (const auto& [name, ns] : slice.dependency_cpu_ns) cpu[name] += ns;
        }
    }
    for (auto& [name, ns] : cpu) ns /= requests;
    return cpu;
}

Contrasts estimate(const std::vector<PairRatios>& pairs, std::optional<double> z) {
    Contrasts contrasts;
    for (const Metric metric : timings) {
        contrasts[metric] = estimate_one(pairs, metric, z ? *z : two_sided_z(0.01));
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
        const auto log = ratios_of(pair)[metric];
        if (log) values.push_back(base_value * std::exp(contrast.totals_ratio ? log->typical : log->total));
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
