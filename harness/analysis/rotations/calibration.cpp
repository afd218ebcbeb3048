#include "harness/analysis/rotations/calibration.hpp"

#include <cmath>

#include "base/time.hpp"
#include "harness/analysis/rotations/planning.hpp"
#include "harness/analysis/rotations/simulation.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr unsigned simulated_comparisons = 1000;
constexpr Duration long_pairs_take = 3s;  ///< Of a real comparison's time.

/// From the median distance to the median, which a few wild pairs do not inflate.
double cpu_deviation(const std::vector<PairRatios>& pairs) {
    std::vector<double> logs;
    logs.reserve(pairs.size());
    const PairedRatio cpu = estimate(pairs).at(Metric::cpu_ns_per_request).paired.value();
    for (const PairRatios& pair : pairs) {
        if (const auto log = pair.behind(cpu, Metric::cpu_ns_per_request)) logs.push_back(log->typical);
    }
    const double middle = median(logs);
    for (double& log : logs) log = std::abs(log - middle);
    return 1.4826 * median(logs);
}

std::optional<double> least_change_found(const std::vector<PairRatios>& equal, Simulation simulation,
                                         std::mt19937_64& random) {
    simulation.comparisons = 200;
    for (const double percent : {0.75, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 7.5, 10.0, 15.0, 25.0, 50.0}) {
        simulation.cpu_factor = 1 + percent / 100;
        if (resample(equal, simulation, random).share.at(Verdict::worse) >= 0.95) return percent / 100;
    }
    return std::nullopt;
}

}  // namespace

Calibration calibrate(const RunSamples& samples, std::uint64_t seed) {
    std::mt19937_64 random{seed};
    const Duration per_pair = from_seconds(samples.comparisons.at(0).seconds_per_pair.value());
    const auto equal = ratios_of(samples.comparisons.at(0).pairs);
    const auto pairs_in = [&](Duration time) {
        return static_cast<std::size_t>((time - long_pairs_take) / per_pair) + 1;
    };
    const Simulation by_default{
        .voting = {.pairs_for_rare_costs = pairs_for_rare_costs(samples.comparisons[0].plan.value(), {})},
        .most_pairs = pairs_in(60s),
        .comparisons = simulated_comparisons};
    const Outcomes outcomes = resample(equal, by_default, random);
    return {
        .simulated_comparisons = simulated_comparisons,
        .pair_deviation = cpu_deviation(equal),
        .false_verdict_share = outcomes.share.at(Verdict::worse) + outcomes.share.at(Verdict::better) +
                               outcomes.share.at(Verdict::mixed),
        .same_share = outcomes.share.at(Verdict::same),
        .seconds_to_same = outcomes.median_pairs * seconds(per_pair),
        .planted_ratio = 1 + planted_percent / 100.0,
        .planted_found_share =
            resample(ratios_of(samples.comparisons.at(1).pairs), by_default, random).share.at(Verdict::worse),
        .resolves_by_default = least_change_found(equal, by_default, random),
        .resolves_with_care = least_change_found(
            equal, {.voting = {.cpu_margin = 0.005}, .most_pairs = pairs_in(180s)}, random)};
}

}  // namespace layerbench
