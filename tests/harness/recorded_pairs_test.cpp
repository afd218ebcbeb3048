// Whole comparisons, resampled from pairs that were really measured.

#include <gtest/gtest.h>

#include <fstream>

#include "base/text.hpp"
#include "harness/analysis/rotations/simulation.hpp"
#include "tests/support/paths.hpp"

namespace layerbench::testing {
namespace {

/// The real pairs of one series in slices.csv.
std::vector<PairRatios> pairs_in_slices(std::string_view series) {
    std::map<std::string, std::vector<Slice>> pairs;
    std::ifstream rows{source_file("tests/data/slices.csv")};
    for (std::string row; std::getline(rows, row);) {
        const auto cells = split(row, ",");
        if (cells[0] != series) continue;
        const auto number = [&](std::size_t column) { return std::stod(std::string{cells[column]}); };
        pairs[std::string{cells[1]}].push_back({*from_name<Side>(std::string{cells[2]}),
                                                static_cast<std::uint64_t>(number(3)), number(5) * 1e3,
                                                number(4) * 1e3});
    }
    std::vector<PairRatios> ratios;
    ratios.reserve(pairs.size());
    for (const auto& [number, slices] : pairs) ratios.push_back(ratios_of(slices));
    return ratios;
}

/// The real pairs of one series in volleys.csv.
std::vector<PairRatios> pairs_in_volleys(std::string_view series) {
    std::vector<PairRatios> pairs;
    std::ifstream rows{source_file("tests/data/volleys.csv")};
    for (std::string row; std::getline(rows, row);) {
        const auto cells = split(row, ",");
        if (cells[0] != series) continue;
        const auto log = [&](std::size_t column) { return std::stod(std::string{cells[column]}) / 1e4; };
        PairRatios& pair = pairs.emplace_back(PairRatios{.base_client_bound = cells[10] == "1",
                                                         .head_client_bound = cells[11] == "1",
                                                         .volleys = VolleyRatio{{log(1), log(2)}, log(3)},
                                                         .all_cpu = log(6)});
        pair[Metric::cpu_ns_per_request] = LogRatio{log(4), log(5)};
        pair[Metric::requests_per_second] = LogRatio{log(7), log(8)};
        pair[Metric::unloaded_latency_p50_us] = LogRatio{log(9), log(9)};
    }
    return pairs;
}

/// Default settings: a minute holds about 115 pairs after the long ones.
Outcomes simulate(std::vector<PairRatios> (*read)(std::string_view), std::string_view series,
                  double cpu_factor) {
    std::mt19937_64 random{3};
    const Voting voting{.pairs_for_rare_costs = read == pairs_in_volleys ? 17U : 0U};
    Outcomes outcomes = resample(read(series),
                                 {.voting = voting,
                                  .most_pairs = 115,
                                  .comparisons = sanitized ? 200U : 10'000U,
                                  .cpu_factor = cpu_factor},
                                 random);
    std::printf("simulated %s x %.2f: same %.2f%%, worse %.2f%%, better %.2f%%, median %.0f pairs\n",
                series.data(), cpu_factor, 100 * outcomes.share[Verdict::same],
                100 * outcomes.share[Verdict::worse], 100 * outcomes.share[Verdict::better],
                outcomes.median_pairs);
    return outcomes;
}

TEST(RealSlices, EqualServersGetAtMostOneFalseVerdictInAHundred) {
    for (const char* series : {"same", "same-busy-host"}) {
        const Outcomes outcomes = simulate(pairs_in_slices, series, 1);
        EXPECT_GE(outcomes.share.at(Verdict::same) + outcomes.share.at(Verdict::inconclusive), 0.99);
        EXPECT_GE(outcomes.share.at(Verdict::same), 0.9);
    }
}

TEST(RealSlices, AHeadThreePercentDearerIsWorseNinetyNineTimesInAHundred) {
    EXPECT_GE(simulate(pairs_in_slices, "same", 1.03).share.at(Verdict::worse), 0.99);
    EXPECT_EQ(simulate(pairs_in_slices, "dearer", 1).share.at(Verdict::better), 0);
}

TEST(RealVolleys, EqualServersGetAtMostOneFalseVerdictInAHundred) {
    for (const char* series : {"same", "same-busy-host"}) {
        const Outcomes outcomes = simulate(pairs_in_volleys, series, 1);
        EXPECT_GE(outcomes.share.at(Verdict::same) + outcomes.share.at(Verdict::inconclusive), 0.99);
        EXPECT_GE(outcomes.share.at(Verdict::same), 0.9);
    }
}

TEST(RealVolleys, AHeadFourPercentDearerIsWorseNinetyNineTimesInAHundred) {
    EXPECT_GE(simulate(pairs_in_volleys, "dearer", 1).share.at(Verdict::worse), 0.99);
}

}  // namespace
}  // namespace layerbench::testing
