#include <cmath>

#include "harness/analysis/simulation.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/commands/job.hpp"
#include "harness/profile/settings.hpp"
#include "harness/profile/values.hpp"
#include "harness/trial/examine.hpp"
#include "harness/trial/pairing.hpp"
#include "harness/trial/rungs.hpp"

namespace layerbench {
namespace {

constexpr int planted_percent = 4;
constexpr unsigned simulated = 1000;
constexpr Duration long_pairs_take = 9s;  ///< Of a real comparison's time.

std::vector<PairRatios> samples_of(const Comparison& comparison) {
    std::vector<PairRatios> samples;
    samples.reserve(comparison.pairs.size());
    for (const Pair& pair : comparison.pairs) samples.push_back(ratios_of(pair));
    return samples;
}

/// From the median distance to the median, which a few wild pairs do not inflate.
double cpu_deviation(const std::vector<PairRatios>& pairs) {
    std::vector<double> logs;
    logs.reserve(pairs.size());
    for (const PairRatios& pair : pairs) logs.push_back(pair[Metric::cpu_ns_per_request].value().typical);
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

Calibration assess(const Run& run, Duration per_pair, std::mt19937_64& random) {
    const auto equal = samples_of(run.comparisons[0]);
    const auto pairs_in = [&](Duration time) {
        return static_cast<std::size_t>((time - long_pairs_take) / per_pair) + 1;
    };
    const Simulation by_default{.most_pairs = pairs_in(60s), .comparisons = simulated};
    const Outcomes outcomes = resample(equal, by_default, random);
    return {.simulated_comparisons = simulated,
            .pair_deviation = cpu_deviation(equal),
            .false_verdict_share = outcomes.share.at(Verdict::worse) + outcomes.share.at(Verdict::better) +
                                   outcomes.share.at(Verdict::mixed),
            .same_share = outcomes.share.at(Verdict::same),
            .seconds_to_same = outcomes.median_pairs * seconds(per_pair),
            .planted_ratio = 1 + planted_percent / 100.0,
            .planted_found_share =
                resample(samples_of(run.comparisons[1]), by_default, random).share.at(Verdict::worse),
            .resolves_by_default = least_change_found(equal, by_default, random),
            .resolves_with_care = least_change_found(
                equal, {.rule = {.cpu_margin = 0.005}, .most_pairs = pairs_in(180s)}, random)};
}

}  // namespace

ExitCode calibrate_command(const Options& options) {
    const Duration max_time =
        parse_option("--max-time", [&] { return parse_duration(options.max_time, 3s, longest_time); });
    const Profile profile{.load = checked_profiles(options).front().load};
    const Result result = run_job("calibrate", options, {profile}, [&](Job& job) {
        const Bench bench{profile, job};
        job.progress.expect(max_time);
        std::vector<Subject> subjects{
            bundled_subject("base", "planted"), bundled_subject("equal", "planted"),
            bundled_subject("planted", "planted --extra-cpu " + std::to_string(planted_percent))};
        Run run{.profile = profile.name, .conditions = bench.conditions()};
        for (Subject& subject : subjects) {
            examine(bench, subject);
            run.servers.push_back(describe(subject));
        }
        const auto started = Clock::now();
        compare_by_pairs(bench, subjects[0], subjects[1], {max_time * 2 / 3}, run.comparisons.emplace_back());
        const Duration per_pair = (Clock::now() - started) / run.comparisons[0].pairs.size();
        compare_by_pairs(bench, subjects[0], subjects[2], {max_time / 3}, run.comparisons.emplace_back());
        bench.stage("resampling");
        job.result.calibration = assess(run, per_pair, job.random);
        job.result.runs.push_back(std::move(run));
    });
    return exit_code_of(result, false);
}

}  // namespace layerbench
