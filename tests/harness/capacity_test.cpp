#include "harness/analysis/capacity/capacity.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/capacity/capacity_verdict.hpp"
#include "harness/analysis/capacity/unbroken.hpp"
#include "harness/config/limits.hpp"
#include "harness/config/values.hpp"
#include "harness/output/text.hpp"

namespace layerbench::testing {
namespace {

using ::testing::HasSubstr;

/// One server with a fixed service time, under Poisson arrivals.
struct Queue {
    double service_ms = 1;
    double own_stall_ms = 0;      ///< Once in each run.
    double host_stall_share = 0;  ///< Of the runs: the host stops for 15 ms, and is seen to.
    double fails_above = 1e9;     ///< It turns away what is beyond this rate.
    double speed_noise = 0;       ///< From run to run.

    [[nodiscard]] Search start() const { return {{std::min(fails_above, 1e3 / service_ms), {1, 1}}, 5}; }

    [[nodiscard]] Step run(Level level, Limits limits, std::uint64_t seed, std::mt19937_64& chance) const {
        std::mt19937_64 arrivals{seed};
        const double rate = rate_at(level);
        const bool host_stalls = std::bernoulli_distribution{host_stall_share}(chance);
        const double service = service_ms * std::exp(speed_noise * std::normal_distribution{}(chance));
        Step step{.rate_per_second = rate,
                  .seconds = 2,
                  .beyond = std::vector<double>(limits.size()),
                  .backlog_share = std::max(0.0, 1 - 1e3 / service / rate),
                  .stalled = std::vector<double>(limits.size()),
                  .failed_share = std::max(0.0, 1 - fails_above / rate),
                  .cpus = {rate * service / 1e3}};
        const auto requests = static_cast<int>(2 * rate);
        double wait = 0;
        for (int i = 0; i < requests; ++i) {
            wait = std::max(0.0, wait + service - std::exponential_distribution{rate / 1e3}(arrivals));
            if (i == requests / 2) wait += own_stall_ms + (host_stalls ? 15 : 0);
            for (std::size_t each = 0; each < limits.size(); ++each)
                step.beyond[each] += limits[each].latency_us < (wait + service) * 1e3 ? 1.0 / requests : 0;
        }
        step.latencies = {{(service + step.backlog_share * 1e3) * 1e3, static_cast<std::uint64_t>(requests)}};
        for (std::size_t each = 0; each < limits.size(); ++each) {
            if (!limits[each].latency_us)
                step.beyond[each] = step.failed_share;
            else if (host_stalls)
                step.stalled[each] = 0.006;
        }
        return step;
    }
};

Rule rule_with(const std::string& limits) {
    return {.question = Question::capacity, .limits = parse_limits({limits}), .capacity_margin = 0.1};
}

const Conditions one_cpu{.connections = 64, .server_cpus = {0}};

/// For as many runs as a minute holds.
Search searched(const Queue& queue, const Rule& rule, std::uint64_t seed = 1,
                const std::vector<Step>& earlier = {}) {
    std::mt19937_64 random{seed};
    Search search = queue.start();
    search.steps = earlier;
    for (auto level = next_level(search, rule.limits); level && search.steps.size() < 27;
         level = next_level(search, rule.limits))
        search.steps.push_back(queue.run(*level, rule.limits, random(), random));
    return search;
}

ServerResult result_of(const Search& search, const Rule& rule, const Conditions& conditions = one_cpu) {
    return analyse({.conditions = conditions, .servers = {{.name = "app", .search = search}}}, rule)
        .run.servers[0];
}

Verdict verdict_between(const Queue& base, const Queue& head, std::uint64_t seed, bool client_bound = false) {
    const Rule rule = rule_with("p99<10ms");
    std::mt19937_64 random{seed};
    Search was = base.start();
    Search is = head.start();
    for (auto level = next_shared_level(was, is, rule); level && was.steps.size() < 44;
         level = next_shared_level(was, is, rule)) {
        const std::uint64_t arrivals = random();
        was.steps.push_back(base.run(*level, rule.limits, arrivals, random));
        is.steps.push_back(head.run(*level, rule.limits, arrivals, random));
    }
    if (client_bound) was.full_load = is.full_load = {1000, {0.6, 0.6, {}, true}};
    for (Step& step : is.steps) step.cpus.generator_is_full = client_bound;
    return analyse({.conditions = one_cpu,
                    .servers = {{.name = "base", .search = was}, {.name = "head", .search = is}},
                    .comparisons = {{"base", "head"}}},
                   rule)
        .verdict.value();
}

TEST(SimulatedQueues, TheAnswerIsWithinATenthOfTheory) {
    constexpr double theory = 775;  // M/D/1, with 99% of the waits under nine service times.
    const Rule rule = rule_with("p99<10ms");
    for (const double host_stall_share : {0.0, 0.3}) {
        int near = 0;
        int covered = 0;
        for (std::uint64_t seed = 0; seed < 40; ++seed) {
            const Figure found = result_of(searched({.host_stall_share = host_stall_share}, rule, seed), rule)
                                     .metrics.at(Metric::capacity_per_second);
            near += std::abs(found.value.value() / theory - 1) <= 0.1 ? 1 : 0;
            covered += found.low <= theory && found.high.value_or(theory) >= theory ? 1 : 0;
        }
        EXPECT_GE(near, 38) << host_stall_share;
        EXPECT_GE(covered, 36) << host_stall_share;
    }
}

TEST(SimulatedQueues, EqualSidesGetNoFalseVerdictAndAQuarterLessIsWorse) {
    const Queue base{.host_stall_share = 0.1, .speed_noise = 0.03};
    Queue slower = base;
    slower.service_ms = 1.25;
    int same = 0;
    int worse = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        const Verdict equal = verdict_between(base, base, seed);
        EXPECT_THAT(equal, ::testing::AnyOf(Verdict::same, Verdict::inconclusive)) << seed;
        same += equal == Verdict::same ? 1 : 0;
        worse += verdict_between(base, slower, seed) == Verdict::worse ? 1 : 0;
    }
    EXPECT_GE(same, 95);
    EXPECT_GE(worse, 99);
    EXPECT_EQ(verdict_between(slower, base, 1), Verdict::better);
    EXPECT_EQ(verdict_between({}, {.own_stall_ms = 80}, 1), Verdict::worse);
    EXPECT_EQ(verdict_between({}, {}, 1, true), Verdict::inconclusive);
}

/// Adds the long runs, which meet `queue`.
Search confirmed(Search search, const Queue& queue, const Rule& rule) {
    std::mt19937_64 random{7};
    while (const auto level = next_unbroken_level(search, rule.limits))
        search.unbroken.emplace_back(queue.run(*level, rule.limits, random(), random)).seconds = 20;
    return search;
}

TEST(LongRuns, ConfirmTheAnswerOrLowerIt) {
    const Rule rule = rule_with("p99<10ms");
    const Search search = searched({}, rule);
    const ServerResult steady = result_of(confirmed(search, {.service_ms = 0.8}, rule), rule);
    EXPECT_EQ(steady.search->unbroken.size(), 1);
    EXPECT_EQ(steady.capacity->unbroken_s, 20);
    EXPECT_NEAR(value_of(steady.metrics, Metric::capacity_per_second).value(), 750, 75);

    const Figure lower =
        result_of(confirmed(search, {.service_ms = 1.3}, rule), rule).metrics.at(Metric::capacity_per_second);
    EXPECT_THAT(lower.value.value(), ::testing::AllOf(::testing::Gt(340), ::testing::Lt(600)));
    EXPECT_LE(lower.low.value_or(0), lower.value);
}

TEST(LongRuns, APauseThatShortRunsStepOverLeavesNoRateAndIsWorse) {
    const Rule rule = rule_with("p99<10ms");
    const Search search = searched({}, rule);
    const Search pausing = confirmed(search, {.own_stall_ms = 80}, rule);
    const ServerResult found = result_of(pausing, rule);
    EXPECT_THAT(found.metrics.at(Metric::capacity_per_second).unavailable, HasSubstr("no rate holds"));
    EXPECT_EQ(found.capacity->gave_way, Bottleneck::waiting);
    EXPECT_EQ(analyse({.conditions = one_cpu,
                       .servers = {{.name = "base", .search = confirmed(search, {.service_ms = 0.8}, rule)},
                                   {.name = "head", .search = pausing}},
                       .comparisons = {{"base", "head"}}},
                      rule)
                  .verdict,
              Verdict::worse);
}

TEST(Search, ALooseLimitDoesNotExcuseAQueueThatGrows) {
    const Rule rule = rule_with("p99<50s");
    const ServerResult found = result_of(searched({}, rule), rule);
    EXPECT_NEAR(value_of(found.metrics, Metric::capacity_per_second).value(), 1000, 45);
    EXPECT_TRUE(found.capacity->curve.back().falls_behind);
}

TEST(Search, FailuresAreALimitAndNeverGoodput) {
    const Rule rule = rule_with("p99<10ms, errors<10%");
    const ServerResult found = result_of(searched({.fails_above = 400}, rule), rule);
    EXPECT_NEAR(value_of(found.metrics, Metric::capacity_per_second).value(), 400, 1);
    EXPECT_EQ(found.capacity->gave_way, Bottleneck::errors);
    EXPECT_NEAR(
        value_of(result_of(searched({.fails_above = 50}, rule), rule).metrics, Metric::capacity_per_second)
            .value(),
        50, 1);
}

TEST(Search, SaysWhenNoRateHolds) {
    const Rule rule = rule_with("p99<10ms");
    const Search search = searched({.own_stall_ms = 80}, rule);
    EXPECT_FALSE(next_level(search, rule.limits));
    const ServerResult found = result_of(search, rule);
    EXPECT_THAT(found.metrics.at(Metric::capacity_per_second).unavailable, HasSubstr("no rate holds"));
    EXPECT_EQ(found.capacity->gave_way, Bottleneck::waiting);
}

TEST(Search, AStallThatOnlySomeRunsMeetGivesNoFigure) {
    const Rule rule = rule_with("p99<10ms");
    Search search{{100'000, {1, 1}}, 2};
    for (const auto& [rate, beyond] : {std::pair{80'000, 0.0},
                                       {40'000, 0.09},
                                       {20'000, 0.09},
                                       {18'000, 0.09},
                                       {17'000, 0.0},
                                       {17'000, 0.0}})
        search.steps.push_back({.rate_per_second = rate_at(level_near(rate)),
                                .seconds = 1,
                                .beyond = {beyond, 0},
                                .stalled = {0, 0},
                                .cpus = {0.3},
                                .latencies = {{1e5, 1}}});
    EXPECT_THAT(result_of(search, rule).metrics.at(Metric::capacity_per_second).unavailable,
                HasSubstr("stalls now and then for about 100 ms"));
}

TEST(Search, TooFewRequestsForTheLimitGiveNoFigure) {
    const Rule rule = rule_with("p99.99<50ms");
    const Search search{
        {2000}, 2, {{.rate_per_second = 1880, .seconds = 10, .beyond = {0, 0}, .stalled = {0, 0}}}};
    EXPECT_THAT(result_of(search, rule).metrics.at(Metric::capacity_per_second).unavailable,
                HasSubstr("need 50000 requests"));
}

TEST(Search, AHostThatAlwaysStallsMakesTheAnswerAtLeast) {
    const Rule rule = rule_with("p99<10ms");
    const Analysis analysis =
        analyse({.conditions = one_cpu,
                 .servers = {{.name = "app", .search = searched({.host_stall_share = 1}, rule)}}},
                rule);
    EXPECT_EQ(analysis.run.servers[0].capacity->gave_way, Bottleneck::host);
    EXPECT_THAT(render_text({.command = "capacity", .runs = {analysis.run}}),
                HasSubstr("app holds at least"));
}

TEST(Search, OneDreadfulRunIsNamedButDoesNotSetTheAnswer) {
    const Rule rule = rule_with("p99<10ms");
    const Step dreadful{
        .rate_per_second = rate_at(level_near(700)), .seconds = 2, .beyond = {0.6, 0}, .stalled = {0, 0}};
    const Search search = searched({}, rule, 1, {dreadful});
    const Analysis analysis =
        analyse({.conditions = one_cpu, .servers = {{.name = "app", .search = search}}}, rule);
    EXPECT_GT(value_of(analysis.run.servers[0].metrics, Metric::capacity_per_second), 700);
    EXPECT_EQ(std::ranges::count(analysis.problems, ProblemCode::rare_miss, &Problem::code), 1);
}

TEST(Search, WhatGaveWayIsWhatRunsOut) {
    const Rule rule = rule_with("p99<10ms");
    Search search = searched({}, rule);
    for (Step& step : search.steps) step.cpus = {0.1};
    const auto cause = [&](const CpuUse& used, unsigned cpus = 1, unsigned dependency_cpus = 0,
                           unsigned connections = 64) {
        search.full_load = {1000, used, cpus, dependency_cpus};
        return *result_of(search, rule, {.connections = connections}).capacity;
    };
    EXPECT_EQ(cause({1, 1}).gave_way, Bottleneck::server_cpu);
    EXPECT_EQ(cause({1.2, 1}, 4).gave_way, Bottleneck::one_reactor);
    EXPECT_EQ(cause({0.3, 0.1, {{"cache", 0.05}, {"db", 0.6}}}).dependency, "db");
    EXPECT_EQ(cause({0.3, 0.1, {{"db", 0.9}}}, 1, 14).gave_way, Bottleneck::waiting);
    EXPECT_FALSE(cause({0.1, 0.1}).at_least);
    EXPECT_EQ(cause({}).gave_way, Bottleneck::unknown);
    EXPECT_EQ(cause({0.1, 0.1}, 1, 0, 1).gave_way, Bottleneck::connections);
    EXPECT_EQ(cause({0.7, 0.7, {}, true}).gave_way, Bottleneck::generator);
    EXPECT_TRUE(cause({0.7, 0.7, {}, true}).at_least);

    // A rate far below what the connections carry does not use them up, however slow its replies.
    search.full_load = {10'000, {0.1, 0.1}};
    EXPECT_EQ(result_of(search, rule, {.connections = 1}).capacity->gave_way, Bottleneck::waiting);

    // Streams share their writes at full load, and so cost far less there than at a fixed rate.
    search.full_load = {10'000, {1, 1}};
    for (Step& step : search.steps) step.cpus = {0.99};
    EXPECT_EQ(result_of(search, rule).capacity->gave_way, Bottleneck::server_cpu);
}

RC_GTEST_PROP(Search, EndsOnAnySharpEdgeAndFindsIt, ()) {
    const Rule rule = rule_with("p99<10ms");
    const Level edge = *rc::gen::inRange(level_near(200), level_near(50'000));
    Search search{{10'000}, 3};
    while (const auto level = next_level(search, rule.limits)) {
        search.steps.push_back({.rate_per_second = rate_at(*level),
                                .seconds = 2,
                                .beyond = {level > edge ? 0.5 : 0, 0},
                                .stalled = {0, 0}});
        RC_ASSERT(search.steps.size() <= 20U);
    }
    const Standing standing = standing_of(search, rule.limits);
    RC_ASSERT(standing.always_held == edge);
    RC_ASSERT(standing.always_missed == edge + 1);
}

TEST(Limits, AreReadAsPeopleTypeThem) {
    const auto limits = parse_limits({" P99.9 <= 1.5 s ", "p50<500us,errors<0.1%", "p999≤20µs"});
    ASSERT_EQ(limits.size(), 4);
    EXPECT_EQ(limits[0].allowed_share, 0.001);
    EXPECT_EQ(limits[0].latency_us, 1.5e6);
    EXPECT_EQ(limits[1].latency_us, 500);
    EXPECT_FALSE(limits[2].latency_us);
    EXPECT_EQ(limits[3].allowed_share, 0.001);
    EXPECT_EQ(parse_limits({"p99<1ms"}).back().allowed_share, 0.01);
    for (const std::string bad :
         {"", "p99", "p99<10", "p99>1ms", "p100<1ms", "mean<1ms", "errors<1", "p99<1m", "<"})
        EXPECT_THROW(parse_limits({bad}), BadValue) << bad;
}

RC_GTEST_PROP(Limits, AnyTextIsALimitOrARefusal, (const std::string& name, const std::string& bound)) {
    try {
        for (const Limit& limit : parse_limits({"p" + name + "<" + bound}))
            RC_ASSERT(limit.allowed_share > 0);
    } catch (const BadValue& bad) {
        RC_ASSERT(std::string_view{bad.what()}.starts_with('\''));
    }
}

}  // namespace
}  // namespace layerbench::testing
