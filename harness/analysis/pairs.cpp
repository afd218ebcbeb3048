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

bool is_from_slices(Metric metric) {
    return metric == Metric::cpu_ns_per_request || metric == Metric::requests_per_second;
}

std::optional<double> value_in(const Pair& pair, Side side, Metric metric) {
    if (is_from_slices(metric)) return totals_of(pair.slices, side).value(metric);
    const PairSide& own = side == Side::base ? pair.base : pair.head;
    if (metric == Metric::unloaded_latency_p50_us) return own.unloaded_p50_us;
    if (metric == Metric::latency_p50_us) return own.p50_us;
    if (metric == Metric::latency_p99_us) return own.p99_us;
    return reading_of(own.readings, metric);
}

std::optional<double> log_ratio(std::optional<double> head, std::optional<double> base) {
    return head > 0 && base > 0 ? std::optional{std::log(*head / *base)} : std::nullopt;
}

Ratio ratio_from_logs(const Estimate& mean, double z) {
    Ratio ratio{std::exp(mean.centre)};
    // Past e^5 an interval says nothing, and may overflow.
    if (const auto half = mean.half_width(z); half && *half < 5)
        ratio.interval = {std::exp(mean.centre - *half), std::exp(mean.centre + *half)};
    return ratio;
}

Ratio ratio_with_interval(std::vector<double> logs, double z) {
    return ratio_from_logs(trimmed_mean(std::move(logs)), z);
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
    const Ratio by_totals = ratio_with_interval(totals, z);
    if (typical == totals) return {PairedRatio{by_totals}};
    const auto gap = ratio_with_interval(gaps, z).interval;
    if (gap && (gap->low > 1 || gap->high < 1)) return {PairedRatio{by_totals}};
    return {PairedRatio{ratio_with_interval(typical, z), by_totals}};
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
    for (const Metric metric : paired_metrics()) {
        if (is_from_slices(metric)) continue;
        const auto log = log_ratio(value_in(pair, Side::head, metric), value_in(pair, Side::base, metric));
        if (log) ratios[metric] = LogRatio{*log, *log};
    }
    return ratios;
}

std::vector<PairRatios> ratios_of(const std::vector<Pair>& pairs) {
    std::vector<PairRatios> ratios;
    ratios.reserve(pairs.size());
    for (const Pair& pair : pairs) ratios.push_back(ratios_of(pair));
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
    for (const Metric metric : paired_metrics()) {
        contrasts[metric] = estimate_one(pairs, metric, z ? *z : two_sided_z(0.01));
    }
    const auto limited = std::ranges::count_if(
        pairs, [](const PairRatios& pair) { return pair.base_client_bound || pair.head_client_bound; });
    contrasts[Metric::requests_per_second].client_bound = limited * 2 > std::ssize(pairs);
    return contrasts;
}

std::optional<Ratio> untrimmed_cpu(const std::vector<PairRatios>& pairs, const std::vector<PairRatios>& more,
                                   double z) {
    std::vector<double> totals;
    for (const auto* samples : {&pairs, &more}) {
        for (const PairRatios& pair : *samples) {
            if (const auto& log = pair[Metric::cpu_ns_per_request]) totals.push_back(log->total);
        }
    }
    return totals.empty() ? std::nullopt : std::optional{ratio_from_logs(plain_mean(std::move(totals)), z)};
}

Figure scaled_figure(const Comparison& comparison, Metric metric, double base_value) {
    const Contrast& contrast = comparison.metrics.at(metric);
    std::vector<double> values;
    for (const Pair& pair : comparison.pairs) {
        const auto log = ratios_of(pair)[metric];
        if (log) values.push_back(base_value * std::exp(contrast.paired->totals ? log->typical : log->total));
    }
    Figure figure = spread_figure(values, *contrast.method, contrast.unavailable);
    if (figure.value) figure.value = base_value * contrast.paired->value;
    return figure;
}

Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason) {
    if (values.empty()) return Figure::missing(reason);
    const auto [min, max] = std::ranges::minmax(values);
    return {.value = median(values), .min = min, .max = max, .method = method};
}

}  // namespace layerbench
