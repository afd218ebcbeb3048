#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/model/result.hpp"

// What one pair says.
namespace layerbench {

/// The logarithm of head ÷ base in one timing of one pair, read in two ways.
struct LogRatio {
    /// Over neighbouring slices, their median, and over neighbouring volleys, their mean without the
    /// extremes. A shared host changes speed abruptly, and that spoils only the two that it falls between.
    double typical = 0;

    /// Of the pair's totals. Noisier, but it sees a cost that falls in few slices or volleys.
    double total = 0;
};

struct VolleyRatio : LogRatio {
    /// The ratio in the first volley of a run, which finds the other side's data in the cache, less that in
    /// the last.
    double cold_less_warm = 0;

    double standard_error = 0;  ///< Of `typical`, as far as the noise within the pair goes.
};

/// One pair as a sample.
struct PairRatios {
    /// From the slices, and from the pair as a whole.
    std::vector<std::optional<LogRatio>> logs = std::vector<std::optional<LogRatio>>(Metric::all().size());
    bool base_client_bound = false;
    bool head_client_bound = false;
    bool ran_in_parallel = false;  ///< A side kept more than one CPU busy, so its threads could contend.
    std::optional<VolleyRatio> volleys;  ///< Of CPU per request.
    std::optional<double> all_cpu;       ///< Of CPU per request over all the load, lead-ins included.

    std::optional<LogRatio>& operator[](Metric metric) { return logs.at(metric.index()); }
    const std::optional<LogRatio>& operator[](Metric metric) const { return logs.at(metric.index()); }

    /// This pair's part in a ratio of that metric.
    [[nodiscard]] std::optional<LogRatio> behind(const PairedRatio& ratio, Metric metric) const {
        return ratio.is_from_volleys() ? std::optional<LogRatio>{volleys} : (*this)[metric];
    }
};

/// CPU per request and req/s alone. Each two slices in a row must hold one of each side, and so must each two
/// spells of volleys.
PairRatios ratios_of(std::span<const Slice> slices, std::span<const Volleys> volleys = {});

PairRatios ratios_of(const Pair& pair);
std::vector<PairRatios> ratios_of(const std::vector<Pair>& pairs);

/// One side's own value in each pair that has it.
std::vector<double> values_of(const std::vector<Pair>& pairs, Side side, Metric metric);
std::vector<double> cpu_in_volleys(const std::vector<Pair>& pairs, Side side);

/// Over all of one side's slices.
std::map<std::string, double> dependency_cpu_per_request(const std::vector<Pair>& pairs, Side side);

}  // namespace layerbench
