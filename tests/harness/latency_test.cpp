#include "harness/analysis/latency.hpp"

#include <gmock/gmock.h>

#include <random>

#include "harness/analysis/analyse.hpp"
#include "harness/output/exports.hpp"
#include "harness/output/json.hpp"
#include "harness/output/text.hpp"

namespace layerbench::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Analysis with_turns(Conditions conditions, std::uint64_t requests, unsigned turns,
                    std::optional<double> late_us = {}) {
    conditions.repeats = turns;
    conditions.server_cpus = {0};
    ServerSamples server{.name = "app"};
    for (unsigned round = 1; round <= turns; ++round) {
        server.turns.push_back({.round = round,
                                .requests = requests,
                                .wall_ns = 1e9,
                                .latency_p50_us = 100,
                                .latency_p99_us = 1000.0 * round,
                                .latency_p999_us = 9000,
                                .latency_intervals = {{Metric::latency_p99_us, {500, 1100.0 * round}}},
                                .generator_late_p99_us = late_us});
    }
    return analyse({.profile = "p", .conditions = conditions, .servers = {server}}, {});
}

TEST(Latency, APercentileNeedsSamplesBeyondIt) {
    const auto has = [](Metric metric, std::uint64_t requests, unsigned turns) {
        return value_of(with_turns({}, requests, turns).run.servers[0].metrics, metric).has_value();
    };
    EXPECT_TRUE(has(Metric::latency_p50_us, 3, 1));
    EXPECT_TRUE(has(Metric::latency_p99_us, 100, 5));
    EXPECT_FALSE(has(Metric::latency_p99_us, 100, 4));
    EXPECT_FALSE(has(Metric::latency_p99_us, 99, 20));
    EXPECT_TRUE(has(Metric::latency_p999_us, 5000, 1));
    EXPECT_FALSE(has(Metric::latency_p999_us, 4999, 1));
}

TEST(Latency, AnIntervalCoversTheRoundsAndTheChanceErrorOfOne) {
    const Figure p99 = with_turns({}, 1000, 3).run.servers[0].metrics.at(Metric::latency_p99_us);
    EXPECT_EQ(p99.value, 2000);
    EXPECT_EQ(p99.low, 500);
    EXPECT_EQ(p99.high, 3000);
}

TEST(Latency, TheBoundsOfAPercentileHoldIt99TimesIn100) {
    std::mt19937_64 random{1};
    for (const std::uint64_t samples : {500, 5000}) {
        const Interval bounds = percentile_bounds(0.99, samples);
        int missed = 0;
        for (int trial = 0; trial < 5000; ++trial) {
            const double below =
                static_cast<double>(std::binomial_distribution<std::uint64_t>{samples, 0.99}(random)) /
                static_cast<double>(samples);
            missed += below < bounds.low || below > bounds.high ? 1 : 0;
        }
        EXPECT_LE(missed, 50) << samples;
    }
}

TEST(Latency, EachFigureSaysItsKindAndUnlikeOnesAreNotDrawnTogether) {
    const Conditions builtin{.generator = GeneratorKind::builtin};
    const Conditions paced{.rate_per_second = 10, .generator = GeneratorKind::builtin};
    Result result{.command = "sweep"};
    for (const auto& [conditions, kind] :
         {std::pair{Conditions{}, "wrk_corrected"}, {builtin, "from_send"}, {paced, "from_due"}}) {
        const Result one{.command = "sweep", .runs = {with_turns(conditions, 1000, 1).run}};
        EXPECT_THAT(to_json(one), HasSubstr(std::string{"\"latency_kind\": \""} + kind));
        EXPECT_THAT(render_csv(one), HasSubstr(std::string{kind} + "\r\n"));
        EXPECT_THAT(render_bencher(one), HasSubstr(std::string{"\"latency_p99_us_"} + kind));
        EXPECT_THAT(render_bencher(one), Not(HasSubstr("\"latency_p99_us\"")));
        EXPECT_THAT(render_text(one), HasSubstr("Latency is "));
        result.runs.push_back(one.runs[0]);
    }
    EXPECT_THAT(render_text(result), HasSubstr("cannot be compared"));
    EXPECT_THAT(render_text(result), Not(HasSubstr("│p99")));
}

TEST(Latency, TheGeneratorsOwnLatenessIsNamed) {
    const auto is_named = [](double late_us) {
        return std::ranges::count(with_turns({}, 1000, 1, late_us).problems, ProblemCode::generator_late,
                                  &Problem::code) > 0;
    };
    EXPECT_TRUE(is_named(800));
    EXPECT_FALSE(is_named(50));
}

}  // namespace
}  // namespace layerbench::testing
