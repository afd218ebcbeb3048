#pragma once

#include <optional>
#include <vector>

#include "harness/analysis/rotations/ratios.hpp"
#include "harness/analysis/statistics.hpp"

// What many pairs say together.
namespace layerbench {

/// From a log ratio for each pair.
Ratio ratio_with_interval(std::vector<double> logs, double z, Trim trim = Trim::fifth);

/// Whether sustained load may replace the volleys' reading of CPU per request.
enum class Overruling { allowed, never };

/// Each timing's ratio and its interval at `z` deviations; by default a single look's, at 99%.
/// They come from the typical ratios, unless the totals are shown to differ from those. CPU per request comes
/// from the volleys, unless sustained load differs from them by about `margin` or more.
Contrasts estimate(const std::vector<PairRatios>& pairs, std::optional<double> z = std::nullopt,
                   double margin = default_margin, Overruling overruling = Overruling::allowed);

/// By how much the volleys' log ratio deviates from one pair of processes to the next, where that is several
/// percent and far more than the noise within a pair explains.
std::optional<double> spread_between_processes(const std::vector<PairRatios>& pairs);

/// Whether nothing but sleep can have hidden a change from the slices: the cheaper side outran the generator,
/// and no threads ran at once.
bool only_sleep_could_hide(const std::vector<PairRatios>& pairs, const Ratio& volleys);

enum class Afterwards { kept_the_pairs, started_again };

/// What to say of a ratio that overrules its volleys.
std::string why_volleys_were_overruled(const TwoReadings& readings, Afterwards afterwards);

/// The ratio of CPU per request from every sample's totals. Trimming takes a rare, large cost for the host's
/// noise, and this does not.
std::optional<Ratio> untrimmed_cpu(const std::vector<PairRatios>& pairs, const std::vector<PairRatios>& more,
                                   double z);

/// Head's value in each pair had base's been `base_value` throughout, summed up as the ratio is. It
/// therefore agrees with the ratio, which two medians taken apart would not.
Figure scaled_figure(const Comparison& comparison, Metric metric, double base_value);

/// A p99 that only the busiest samples had enough requests for would be that of the host's best moments.
bool is_read_often_enough(Metric metric, std::size_t readings, std::size_t samples);

/// The median and spread of one side's readings.
Figure own_figure(const std::vector<Pair>& pairs, Side side, Metric metric, Method method,
                  const std::string& reason);

/// The median and spread of `values`, or the reason when there are none.
Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason);

}  // namespace layerbench
