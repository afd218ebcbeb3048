#include "harness/analysis/rotations/pairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr const char* too_few_for_p99 =
    "p99 needs 100 replies from each side of nearly every pair: measure it with sweep";

Ratio ratio_from_logs(const Estimate& mean, double z) {
    Ratio ratio{std::exp(mean.centre)};
    // Past e^5 an interval says nothing, and may overflow.
    if (const auto half = mean.half_width(z); half && *half < 5)
        ratio.interval = {std::exp(mean.centre - *half), std::exp(mean.centre + *half)};
    return ratio;
}

bool excludes_one(const Ratio& ratio) {
    return ratio.interval && (ratio.interval->low > 1 || ratio.interval->high < 1);
}

PairedRatio ratio_of(const std::vector<LogRatio>& logs, double z, Trim trim = Trim::fifth) {
    std::vector<double> typical;
    std::vector<double> totals;
    std::vector<double> gaps;
    for (const LogRatio& log : logs) {
        typical.push_back(log.typical);
        totals.push_back(log.total);
        gaps.push_back(log.total - log.typical);
    }
    const Ratio by_totals = ratio_with_interval(totals, z);
    if (typical == totals || excludes_one(ratio_with_interval(gaps, z))) return {by_totals};
    return {ratio_with_interval(typical, z, trim), by_totals};
}

Contrast estimate_one(const std::vector<PairRatios>& pairs, Metric metric, double z) {
    std::vector<LogRatio> logs;
    for (const PairRatios& pair : pairs) {
        if (const auto& log = pair[metric]) logs.push_back(*log);
    }
    if (!is_read_often_enough(metric, logs.size(), pairs.size())) return {.unavailable = too_few_for_p99};
    if (logs.empty()) return {.unavailable = "no pair measured it"};
    return {ratio_of(logs, z)};
}

/// Whether gaps between two readings of a ratio are, on the whole, wider than is tolerated.
VolleyCheck check_gaps(std::vector<double> gaps, double tolerance) {
    const Ratio gap = ratio_with_interval(std::move(gaps), two_sided_z(0.01));
    if (std::abs(std::log(gap.value)) <= tolerance) return VolleyCheck::agrees;
    return excludes_one(gap) ? VolleyCheck::overruled : VolleyCheck::unsure;
}

/// A server that outruns the generator sleeps less as it gets dearer, so slices read a change too small, or
/// not at all. This is how much of the change, as a logarithm, may be put down to that. The cache and
/// contention can make the same gap, so unless both are ruled out, only a few percent are.
double most_lost_to_sleep(const std::vector<PairRatios>& pairs, const Ratio& volleys, const Ratio& sustained,
                          VolleyCheck cache) {
    const double size = std::abs(std::log(volleys.value));
    const double kept = std::log(sustained.value) / std::log(volleys.value);
    if (!(kept < 1)) return 0;
    if (cache == VolleyCheck::agrees && only_sleep_could_hide(pairs, volleys)) return 0.8 * size;
    return kept > 0 ? std::min(0.4 * size, 0.02) : 0;
}

/// Volleys are steadier than slices, but misjudge the cache, and may hide contention. Either shows as a gap:
/// between volleys and slices, or between a run's first volley and its last.
PairedRatio weigh_volleys(const std::vector<PairRatios>& pairs, const Contrasts& by_slices, double z,
                          double margin, Overruling overruling) {
    const PairedRatio& sustained = by_slices.at(Metric::cpu_ns_per_request).paired.value();
    std::vector<LogRatio> logs;
    std::vector<double> load_gaps;
    std::vector<double> cache_gaps;
    for (const PairRatios& pair : pairs) {
        const auto& slices = pair[Metric::cpu_ns_per_request];
        if (!pair.volleys || !slices) continue;
        logs.push_back(*pair.volleys);
        load_gaps.push_back(slices->total - pair.volleys->total);
        cache_gaps.push_back(pair.volleys->cold_less_warm);
    }
    if (logs.empty()) return sustained;
    // A pair holds so many volleys that its own ratio is seldom wild.
    const PairedRatio volleys = ratio_of(logs, z, Trim::tenth);
    const double size = std::abs(std::log(volleys.value));
    const double least = std::clamp(margin, 0.01, 0.02);
    const bool outruns = by_slices.at(Metric::requests_per_second).client_bound;
    const double lost_to_sleep =
        outruns ? most_lost_to_sleep(pairs, volleys, sustained, check_gaps(cache_gaps, least)) : 0;
    VolleyCheck check = check_gaps(load_gaps, least + (outruns ? 0.2 : 0.05) * size + lost_to_sleep);
    if (check_gaps(cache_gaps, 2 * least + 0.2 * size) == VolleyCheck::overruled)
        check = VolleyCheck::overruled;
    if (check == VolleyCheck::overruled && overruling == Overruling::never) check = VolleyCheck::unsure;
    PairedRatio chosen = check == VolleyCheck::overruled ? sustained : volleys;
    chosen.readings = {volleys, sustained, check};
    return chosen;
}

}  // namespace

Ratio ratio_with_interval(std::vector<double> logs, double z, Trim trim) {
    return ratio_from_logs(trimmed_mean(std::move(logs), trim), z);
}

Contrasts estimate(const std::vector<PairRatios>& pairs, std::optional<double> z, double margin,
                   Overruling overruling) {
    if (!z) z = two_sided_z(0.01);
    Contrasts contrasts;
    for (const Metric metric : paired_metrics()) {
        Contrast contrast = estimate_one(pairs, metric, *z);
        if (contrast.paired || !metric->needs_dependencies) contrasts[metric] = std::move(contrast);
    }
    const auto limited = std::ranges::count_if(
        pairs, [](const PairRatios& pair) { return pair.base_client_bound || pair.head_client_bound; });
    contrasts[Metric::requests_per_second].client_bound = limited * 2 > std::ssize(pairs);
    if (auto& cpu = contrasts[Metric::cpu_ns_per_request].paired)
        cpu = weigh_volleys(pairs, contrasts, *z, margin, overruling);
    return contrasts;
}

bool only_sleep_could_hide(const std::vector<PairRatios>& pairs, const Ratio& volleys) {
    const auto in_most = [&](bool PairRatios::*fact) {
        return std::ranges::count(pairs, true, fact) * 2 > std::ssize(pairs);
    };
    return in_most(volleys.value > 1 ? &PairRatios::base_client_bound : &PairRatios::head_client_bound) &&
           !in_most(&PairRatios::ran_in_parallel);
}

std::optional<double> spread_between_processes(const std::vector<PairRatios>& pairs) {
    std::vector<double> logs;
    std::vector<double> errors;
    for (const PairRatios& pair : pairs) {
        if (!pair.volleys) continue;
        logs.push_back(pair.volleys->typical);
        errors.push_back(pair.volleys->standard_error);
    }
    if (logs.size() < 5) return std::nullopt;
    const double spread =
        trimmed_mean(logs, Trim::tenth).standard_error * std::sqrt(static_cast<double>(logs.size()));
    return spread > std::max(0.03, 3 * median(errors)) ? std::optional{spread} : std::nullopt;
}

std::string why_volleys_were_overruled(const TwoReadings& readings, Afterwards afterwards) {
    const bool started_again = afterwards == Afterwards::started_again;
    return fmt::format(
        "The difference in CPU depends on the cache, or on contention if there are threads: {}volleys read "
        "{:+.1f}%, and sustained load {:+.1f}%. {}. Expect another size on another CPU.",
        started_again ? "in the first pairs " : "", (readings.volleys.value - 1) * 100,
        (readings.sustained.value - 1) * 100,
        started_again ? "The figures are from further pairs, of sustained load alone"
                      : "The sustained load decides");
}

std::optional<Ratio> untrimmed_cpu(const std::vector<PairRatios>& pairs, const std::vector<PairRatios>& more,
                                   double z) {
    std::vector<double> totals;
    for (const auto* samples : {&pairs, &more}) {
        for (const PairRatios& pair : *samples) {
            if (pair.all_cpu) totals.push_back(*pair.all_cpu);
        }
    }
    return totals.empty() ? std::nullopt : std::optional{ratio_from_logs(plain_mean(std::move(totals)), z)};
}

Figure scaled_figure(const Comparison& comparison, Metric metric, double base_value) {
    const Contrast& contrast = comparison.metrics.at(metric);
    std::vector<double> values;
    for (const Pair& pair : comparison.pairs) {
        const auto log = contrast.paired ? ratios_of(pair).behind(*contrast.paired, metric) : std::nullopt;
        if (log) values.push_back(base_value * std::exp(contrast.paired->totals ? log->typical : log->total));
    }
    Figure figure = spread_figure(values, *contrast.method, contrast.unavailable);
    if (figure.value) figure.value = base_value * contrast.paired->value;
    return figure;
}

bool is_read_often_enough(Metric metric, std::size_t readings, std::size_t samples) {
    return metric != Metric::latency_p99_us || 5 * readings >= 4 * samples;
}

Figure own_figure(const std::vector<Pair>& pairs, Side side, Metric metric, Method method,
                  const std::string& reason) {
    const std::vector<double> values = values_of(pairs, side, metric);
    if (!is_read_often_enough(metric, values.size(), pairs.size())) return Figure::missing(too_few_for_p99);
    return spread_figure(values, method, reason);
}

Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason) {
    if (values.empty()) return Figure::missing(reason);
    const auto [min, max] = std::ranges::minmax(values);
    return {.value = median(values), .min = min, .max = max, .method = method};
}

}  // namespace layerbench
