#include "loadgen/schedule.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

namespace layerbench::testing {
namespace {

std::vector<Duration> moments_of(const loadgen::Burst& burst) {
    const Clock::time_point start;
    std::vector<Duration> moments;
    for (loadgen::Schedule schedule{burst.share(1, 0), start}; schedule.next(start); schedule.advance())
        moments.push_back(*schedule.next(start) - start);
    return moments;
}

RC_GTEST_PROP(Schedule, PoissonArrivalsAreExactInNumberInOrderAndWithinTheBurst,
              (std::uint64_t seed, std::uint8_t rate)) {
    const auto moments = moments_of({.time = 2s, .rate = rate + 1, .arrival_seed = seed});
    RC_ASSERT(moments.size() == 2 * (rate + std::size_t{1}));
    RC_ASSERT(std::ranges::is_sorted(moments));
    RC_ASSERT(moments.back() <= 2s);
}

TEST(Schedule, PoissonGapsAreExponential) {
    const auto moments = moments_of({.time = 100s, .rate = 1000, .arrival_seed = 7});
    for (const double gap_ms : {0.1, 1.0, 3.0}) {
        double longer = 0;
        for (std::size_t i = 1; i < moments.size(); ++i)
            longer += in_ms(moments[i] - moments[i - 1]) > gap_ms ? 1 : 0;
        EXPECT_NEAR(longer / 1e5, std::exp(-gap_ms), 0.005) << gap_ms;
    }
    EXPECT_NEAR(seconds(moments[50'000]), 50, 0.5);
}

TEST(Schedule, ACallerThatComesAfterTheEndStillSendsTheFirstVolleyUnlessItKeepsARate) {
    const auto sends_late = [](const loadgen::Burst& burst) {
        const Clock::time_point start;
        return loadgen::Schedule{burst, start}.next(start + 1s).has_value();
    };
    EXPECT_TRUE(sends_late({.time = 10ms}));
    EXPECT_FALSE(sends_late({.time = 10ms, .requests = 0}));
    EXPECT_FALSE(sends_late({.time = 0s}));
    EXPECT_FALSE(sends_late({.time = 10ms, .rate = 1000}));
}

TEST(Absences, OnlyTimeThatTheGeneratorDidNotMeanToSleepIsItsOwnLateness) {
    const Clock::time_point start;
    loadgen::Histogram lateness;
    loadgen::Absences absences{1000, start};
    absences.look(start + 100us, lateness);
    absences.sleep_for(50ms);
    absences.look(start + 50ms, lateness);
    EXPECT_EQ(lateness.count(), 0);
    absences.look(start + 70500us, lateness);
    EXPECT_EQ(lateness.count(), 20);
    EXPECT_EQ(lateness.count_above(10500us), 10);
}

RC_GTEST_PROP(Histogram, ASpreadKeepsItsNumberAndItsEnds, (std::uint32_t values)) {
    loadgen::Histogram histogram;
    histogram.record_spread(1ms, 9ms, values + std::uint64_t{1});
    RC_ASSERT(histogram.count() == values + std::uint64_t{1});
    RC_ASSERT(histogram.max() == 9ms);
    RC_ASSERT(histogram.quantile(0) >= 1ms);
}

}  // namespace
}  // namespace layerbench::testing
