#include "harness/analysis/statistics.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "harness/analysis/verdict/confidence.hpp"

namespace layerbench {
namespace {

std::vector<std::size_t> equal_checkpoints(std::size_t count) {
    std::vector<std::size_t> checkpoints(count);
    std::iota(checkpoints.begin(), checkpoints.end(), 1);
    return checkpoints;
}

TEST(Checkpoints, BoundariesMatchPococksTable) {
    EXPECT_NEAR(pocock_boundary(equal_checkpoints(1), 0.05), 1.960, 0.002);
    EXPECT_NEAR(pocock_boundary(equal_checkpoints(5), 0.05), 2.413, 0.002);
    EXPECT_NEAR(pocock_boundary(equal_checkpoints(5), 0.01), 2.986, 0.002);
    EXPECT_NEAR(pocock_boundary(equal_checkpoints(10), 0.01), 3.117, 0.002);
}

struct Checkpoints {
    std::vector<std::size_t> at;
    double z = 0;
};

/// The share of runs in which the interval at any checkpoint misses the true centre.
double share_missing(const Checkpoints& checkpoints, const std::function<double()>& draw) {
    constexpr int runs = 2000;
    int missed = 0;
    for (int run = 0; run < runs; ++run) {
        std::vector<double> values;
        missed +=
            std::ranges::any_of(checkpoints.at,
                                [&](std::size_t size) {
                                    while (values.size() < size) values.push_back(draw());
                                    const Estimate estimate = trimmed_mean(values);
                                    return std::abs(estimate.centre) > *estimate.half_width(checkpoints.z);
                                })
                ? 1
                : 0;
    }
    return static_cast<double>(missed) / runs;
}

TEST(Checkpoints, IntervalsHoldAtEveryCheckpointTogetherWhereOrdinaryOnesDoNot) {
    std::mt19937_64 random{1};
    std::student_t_distribution<double> heavy_tailed{3};
    const auto draw = [&] { return heavy_tailed(random); };
    const std::vector<std::size_t> at{8, 11, 15, 20, 26, 34, 45, 59, 77};
    const Checkpoints checkpoints{at, pocock_boundary(at, 0.01)};
    EXPECT_LE(share_missing(checkpoints, draw), 0.015);  // 1%, and twice this simulation's own error.
    EXPECT_GT(share_missing({checkpoints.at, two_sided_z(0.01)}, draw), 0.02);
}

TEST(TrimmedMean, MatchesAWorkedExample) {
    // Winsorized: 3 3 3 4 5 6 7 8 8 8, whose squares about their mean sum to 42.5; six are kept.
    const Estimate estimate = trimmed_mean({-90, 2, 3, 4, 5, 6, 7, 8, 9, 500});
    EXPECT_DOUBLE_EQ(estimate.centre, 5.5);
    EXPECT_DOUBLE_EQ(estimate.standard_error, std::sqrt(42.5 / 30));
    EXPECT_NEAR(*estimate.half_width(two_sided_z(0.05)) / estimate.standard_error, 2.571, 0.001);
    EXPECT_FALSE(trimmed_mean({1}).half_width(2));
}

RC_GTEST_PROP(TrimmedMean, MovesWithItsValuesAndStaysAmongThem, (std::int16_t shift)) {
    const auto whole = *rc::gen::nonEmpty<std::vector<std::int16_t>>();
    std::vector<double> values{whole.begin(), whole.end()};
    const Estimate before = trimmed_mean(values);
    RC_ASSERT(before.centre >= std::ranges::min(values) && before.centre <= std::ranges::max(values));
    const double middle = median(values);
    for (double& value : values) value = shift - value;
    RC_ASSERT(std::abs(trimmed_mean(values).centre - (shift - before.centre)) < 1e-6);
    RC_ASSERT(std::abs(trimmed_mean(values).standard_error - before.standard_error) < 1e-6);
    RC_ASSERT(median(values) == shift - middle);
}

}  // namespace
}  // namespace layerbench
