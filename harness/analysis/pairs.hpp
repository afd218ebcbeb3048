#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

/// The logarithm of head ÷ base in one timing of one pair, read in two ways.
struct LogRatio {
    /// The median over neighbouring slices. A shared host changes speed abruptly, and that spoils
    /// only the two slices it falls between.
    double typical = 0;

    /// Of the pair's totals. About twice as noisy, but it sees a cost that falls in few slices.
    double total = 0;
};

/// One pair as a sample.
struct PairRatios {
    std::vector<std::optional<LogRatio>> logs = std::vector<std::optional<LogRatio>>(Metric::all().size());
    bool base_client_bound = false;
    bool head_client_bound = false;

    std::optional<LogRatio>& operator[](Metric metric) { return logs.at(metric.index()); }
    const std::optional<LogRatio>& operator[](Metric metric) const { return logs.at(metric.index()); }
};

/// CPU per request and req/s alone. Each two slices in a row must hold one of each side.
PairRatios ratios_of(std::span<const Slice> slices);

PairRatios ratios_of(const Pair& pair);
std::vector<PairRatios> ratios_of(const std::vector<Pair>& pairs);

/// One side's own value in each pair that has it.
std::vector<double> values_of(const std::vector<Pair>& pairs, Side side, Metric metric);

/// Over all of one side's slices.
std::map<std::string, double> dependency_cpu_per_request(const std::vector<Pair>& pairs, Side side);

/// Each timing's ratio and its interval at `z` deviations; by default a single look's, at 99%.
/// They come from the typical ratios, unless the totals are shown to differ from those.
Contrasts estimate(const std::vector<PairRatios>& pairs, std::optional<double> z = std::nullopt);

/// The ratio of CPU per request from every sample's totals. Trimming takes a rare, large cost for the host's
/// noise, and this does not.
std::optional<Ratio> untrimmed_cpu(const std::vector<PairRatios>& pairs, const std::vector<PairRatios>& more,
                                   double z);

/// Head's value in each pair had base's been `base_value` throughout, summed up as the ratio is. It
/// therefore agrees with the ratio, which two medians taken apart would not.
Figure scaled_figure(const Comparison& comparison, Metric metric, double base_value);

/// The median and spread of `values`, or the reason when there are none.
Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason);

}  // namespace layerbench
