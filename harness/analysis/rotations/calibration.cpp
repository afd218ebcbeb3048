#include "harness/analysis/rotations/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "harness/analysis/rotations/timings.hpp"
#include "harness/analysis/verdict/confidence.hpp"
#include "harness/analysis/verdict/thresholds.hpp"
#include "harness/analysis/verdict/votes.hpp"

namespace layerbench {
namespace {

constexpr unsigned simulated_comparisons = 1000;

using Pool = std::vector<Estimate>;

struct Simulation {
    double margin = default_margin;
    double max_seconds = 60;
    double log_factor = 0;  ///< Makes head this much dearer than the rotations have it.
    unsigned comparisons = simulated_comparisons;
};

struct Outcomes {
    std::map<Verdict, double> share;
    double median_seconds = 0;
};

/// Runs whole comparisons of CPU per request, with their looks and their early end, on rotations drawn at
/// random from those that were measured.
class Resampler {
public:
    Resampler(const Run& run, std::uint64_t seed) : run_{run}, random_{seed} {}

    [[nodiscard]] Pool pool_of(const Comparison& comparison) const {
        Pool pool;
        for (const auto& log :
             log_ratios(run_, *run_.server(comparison.base), *run_.server(comparison.head), {metric_})) {
            if (log) pool.push_back(*log);
        }
        return pool;
    }

    Outcomes resample(const Pool& pool, const Simulation& simulation) {
        // Each measured rotation had three servers, and a comparison's has two.
        const double each_seconds = run_.seconds_in_laps.value() / static_cast<double>(pool.size()) * 2 / 3;
        const auto most = static_cast<std::size_t>(simulation.max_seconds / each_seconds) + 1;
        Outcomes outcomes;
        std::vector<double> lengths;
        for (unsigned i = 0; i < simulation.comparisons; ++i) {
            std::vector<std::optional<Estimate>> logs;
            Verdict verdict = Verdict::inconclusive;
            while (verdict == Verdict::inconclusive && logs.size() < most) {
                const double next = static_cast<double>(logs.size()) * thresholds::growth_between_looks + 1;
                while (logs.size() < std::min(most, static_cast<std::size_t>(next)))
                    logs.emplace_back(pool[random_() % pool.size()])->centre += simulation.log_factor;
                verdict = timing_vote(metric_, contrast_of_rotations(logs, metric_, *run_.plan, z_),
                                      simulation.margin)
                              .verdict();
            }
            outcomes.share[verdict] += 1.0 / simulation.comparisons;
            lengths.push_back(static_cast<double>(logs.size()) * each_seconds);
        }
        outcomes.median_seconds = median(lengths);
        return outcomes;
    }

    std::optional<double> least_change_found(const Pool& equal, Simulation simulation) {
        simulation.comparisons = 100;
        for (const double percent : {0.75, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 7.5, 10.0, 15.0, 25.0, 50.0}) {
            simulation.log_factor = std::log1p(percent / 100);
            if (percent / 100 > simulation.margin &&
                resample(equal, simulation).share[Verdict::worse] > 0.945)
                return percent / 100;
        }
        return std::nullopt;
    }

private:
    const Run& run_;
    std::mt19937_64 random_;
    Metric metric_ = Metric::cpu_ns_per_request;
    double z_ = Deviations::at_each_look(1, 1).cpu;
};

/// From the median distance to the median, which a few wild rotations do not inflate.
double deviation_in(const Pool& pool) {
    std::vector<double> logs(pool.size());
    std::ranges::transform(pool, logs.begin(), &Estimate::centre);
    const double middle = median(logs);
    for (double& log : logs) log = std::abs(log - middle);
    return 1.4826 * median(logs);
}

}  // namespace

Calibration calibrate(const Run& run, std::uint64_t seed) {
    Resampler resampler{run, seed};
    const Pool equal = resampler.pool_of(run.comparisons.at(0));
    Outcomes outcomes = resampler.resample(equal, {});
    return {.simulated_comparisons = simulated_comparisons,
            .pair_deviation = deviation_in(equal),
            .false_verdict_share = tidied(outcomes.share[Verdict::worse] + outcomes.share[Verdict::better]),
            .same_share = tidied(outcomes.share[Verdict::same]),
            .seconds_to_same = outcomes.median_seconds,
            .planted_ratio = 1 + planted_percent / 100.0,
            .planted_found_share = tidied(
                resampler.resample(resampler.pool_of(run.comparisons.at(1)), {}).share[Verdict::worse]),
            .resolves_by_default = resampler.least_change_found(equal, {}),
            .resolves_with_care = resampler.least_change_found(equal, {.margin = 0.005, .max_seconds = 180})};
}

}  // namespace layerbench
