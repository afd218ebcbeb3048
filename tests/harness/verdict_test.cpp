#include "harness/analysis/verdict/verdict.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/rotations/long_pairs.hpp"
#include "harness/analysis/rotations/planning.hpp"
#include "harness/analysis/verdict/comparisons.hpp"

namespace layerbench::testing {
namespace {

struct Truth {
    double cpu = 1;
    double rate = 1;
    double latency = 1;
    double p99 = 1;
    bool base_client_bound = false;
    bool head_client_bound = false;
    double noise = 0.005;
};

Judgement judge_truth(const Truth& truth, const Voting& voting = {}) {
    std::vector<PairRatios> pairs;
    for (int i = 0; i < 30; ++i) {
        const auto log = [&](double ratio) {
            const double value = std::log(ratio) + truth.noise * (i % 3 - 1);
            return LogRatio{value, value};
        };
        PairRatios& pair = pairs.emplace_back(PairRatios{.base_client_bound = truth.base_client_bound,
                                                         .head_client_bound = truth.head_client_bound});
        pair[Metric::cpu_ns_per_request] = log(truth.cpu);
        pair[Metric::requests_per_second] = log(truth.rate);
        pair[Metric::unloaded_latency_p50_us] = log(truth.latency);
        pair[Metric::latency_p50_us] = log(1);
        pair[Metric::latency_p99_us] = log(truth.p99);
    }
    return judge(voting, pairs, 3.5);
}

TEST(Verdict, FollowsTheMargins) {
    EXPECT_EQ(judge_truth({.cpu = 1.01}).verdict, Verdict::same);
    EXPECT_EQ(judge_truth({.cpu = 1.018}).verdict, Verdict::inconclusive);
    EXPECT_EQ(judge_truth({.cpu = 1.03}).verdict, Verdict::worse);
    EXPECT_EQ(judge_truth({.cpu = 0.97}).verdict, Verdict::better);
    EXPECT_EQ(judge_truth({.cpu = 1.015}, {.cpu_margin = 0.005}).verdict, Verdict::worse);
    const Judgement noisy = judge_truth({.cpu = 1.03, .noise = 0.05});
    EXPECT_EQ(noisy.verdict, Verdict::inconclusive);
    EXPECT_GT(more_pairs_needed(noisy), 30);
}

TEST(Verdict, WaitingIsWorseThoughItCostsNoCpu) {
    EXPECT_EQ(judge_truth({.latency = 2}).decided_by, Metric::unloaded_latency_p50_us);
    EXPECT_EQ(judge_truth({.rate = 0.5}).verdict, Verdict::worse);
    const Truth timer{.cpu = 0.95, .rate = 0.5};
    EXPECT_EQ(judge_truth(timer).verdict, Verdict::mixed);
    EXPECT_EQ(judge_truth(timer, {.decide_by = Metric::cpu_ns_per_request}).verdict, Verdict::better);
    EXPECT_EQ(judge_truth(timer, {.decide_by = Metric::requests_per_second}).verdict, Verdict::worse);
}

TEST(Verdict, NothingIsBetterWhileAnotherTimingCouldBeWorse) {
    const Judgement judgement = judge_truth({.cpu = 0.5, .latency = 1.1, .noise = 0.1});
    EXPECT_EQ(judgement.metrics.at(Metric::cpu_ns_per_request).verdict, Verdict::better);
    EXPECT_EQ(judgement.verdict, Verdict::inconclusive);
    EXPECT_FALSE(judgement.final);
    EXPECT_EQ(
        judge_truth({.cpu = 0.5, .latency = 1.1, .noise = 0.1}, {.decide_by = Metric::cpu_ns_per_request})
            .verdict,
        Verdict::better);
}

TEST(Verdict, WhatBusyPollingWinsIsATrade) {
    EXPECT_EQ(judge_truth({.latency = 0.7}, {.only_poller = Side::head}).verdict, Verdict::mixed);
    EXPECT_EQ(judge_truth({.latency = 0.7},
                          {.decide_by = Metric::unloaded_latency_p50_us, .only_poller = Side::head})
                  .verdict,
              Verdict::better);
    EXPECT_EQ(judge_truth({.cpu = 0.9}, {.only_poller = Side::base}).verdict, Verdict::better);
}

TEST(Verdict, NothingIsTheSameWithoutItsCpu) {
    PairRatios pair;
    pair[Metric::requests_per_second] = pair[Metric::unloaded_latency_p50_us] = LogRatio{};
    EXPECT_EQ(judge({}, std::vector(20, pair), 3.5).verdict, Verdict::inconclusive);
}

TEST(Verdict, P99VotesOnlyWhenAsked) {
    EXPECT_EQ(judge_truth({.p99 = 2}).verdict, Verdict::same);
    EXPECT_EQ(judge_truth({.p99 = 2}, {.decide_by = Metric::latency_p99_us}).verdict, Verdict::worse);
}

TEST(Verdict, ARateThatTheGeneratorLimitedDoesNotVote) {
    const Judgement both = judge_truth({.rate = 0.5, .base_client_bound = true, .head_client_bound = true});
    EXPECT_FALSE(both.metrics.at(Metric::requests_per_second).verdict);
    EXPECT_EQ(both.verdict, Verdict::same);
    EXPECT_EQ(judge_truth({.rate = 0.5, .base_client_bound = true}).verdict, Verdict::worse);
}

TEST(Verdict, ARateThatLooksWorseHoldsItUpThoughBaseWasLimited) {
    std::vector<PairRatios> pairs(30, {.base_client_bound = true});
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        const double noise = static_cast<double>(i % 3) - 1;
        const auto both = [](double log) { return LogRatio{log, log}; };
        pairs[i][Metric::cpu_ns_per_request] = both(-0.1 + 0.001 * noise);
        pairs[i][Metric::requests_per_second] = both(-0.15 + 0.2 * noise);
    }
    EXPECT_EQ(judge({}, pairs, 3.5).verdict, Verdict::inconclusive);
}

TEST(Verdict, SlicesThatTheGeneratorLimitedMayReadASmallChangeAtHalfItsSize) {
    const auto reading = [](bool limited) {
        std::vector<PairRatios> pairs(20, {.base_client_bound = limited});
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            const double noise = 1e-4 * static_cast<double>(i % 3);
            pairs[i].volleys = VolleyRatio{{0.06 + noise, 0.06 + noise}};
            pairs[i][Metric::cpu_ns_per_request] = LogRatio{0.025, 0.025};
        }
        return std::log(estimate(pairs).at(Metric::cpu_ns_per_request).ratio().value());
    };
    EXPECT_NEAR(reading(true), 0.06, 0.001);
    EXPECT_NEAR(reading(false), 0.025, 0.001);
}

/// What volleys, slices and all the load together read in twenty pairs, as logarithms.
struct CpuReadings {
    double volleys = 0.145;
    double slices = 0;
    double cold_less_warm = 0;
    std::optional<double> all_load;
};

const PairRatios both_limited{.base_client_bound = true, .head_client_bound = true};

Contrasts judged(const CpuReadings& read, const PairRatios& like = both_limited) {
    std::vector<PairRatios> pairs(20, like);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        const double noise = 1e-4 * static_cast<double>(i % 3);
        pairs[i].volleys =
            VolleyRatio{{read.volleys + noise, read.volleys + noise}, read.cold_less_warm + noise};
        pairs[i].all_cpu = read.all_load.value_or((read.volleys + read.slices) / 2) + noise;
        pairs[i][Metric::cpu_ns_per_request] = LogRatio{read.slices - noise, read.slices - noise};
        pairs[i][Metric::requests_per_second] = LogRatio{noise, noise};
    }
    return judge({}, pairs, 3.5).metrics;
}

double change_in_cpu(const Contrasts& contrasts) {
    return std::log(contrasts.at(Metric::cpu_ns_per_request).ratio().value());
}

TEST(Verdict, SlicesThatTheGeneratorLimitedOverruleALargeChangeOnlyWithASignOfTheCache) {
    EXPECT_NEAR(change_in_cpu(judged({.slices = 0.04})), 0.145, 0.001);
    EXPECT_EQ(judged({.slices = 0.04}).at(Metric::cpu_ns_per_request).verdict, Verdict::worse);
    EXPECT_EQ(judged({.slices = 0}).at(Metric::cpu_ns_per_request).verdict, Verdict::inconclusive);
    EXPECT_NEAR(change_in_cpu(judged({.slices = 0.04, .cold_less_warm = 0.05})), 0.04, 0.001);
    EXPECT_NEAR(change_in_cpu(judged({.slices = -0.1})), -0.1, 0.001);
    EXPECT_NEAR(change_in_cpu(judged({.slices = 0.3})), 0.3, 0.001);
}

TEST(Verdict, SleepExcusesNoGapThatContentionCouldMakeOrThatRunsTheWrongWay) {
    const CpuReadings saving{.volleys = -0.35, .slices = -0.015};
    EXPECT_NEAR(change_in_cpu(judged(saving, {.head_client_bound = true})), -0.35, 0.001);
    EXPECT_NEAR(change_in_cpu(judged(saving, {.base_client_bound = true})), -0.015, 0.001);
    EXPECT_NEAR(change_in_cpu(judged(saving, {.head_client_bound = true, .ran_in_parallel = true})), -0.015,
                0.001);
}

TEST(Verdict, ThreadsRanInParallelWhereASideUsedMoreThanOneCpu) {
    const auto with_head_using = [](double cpu_ns) {
        return ratios_of(std::vector<Slice>{{Side::base, 1000, 2e7, 1e7}, {Side::head, 1000, 2e7, cpu_ns}});
    };
    EXPECT_FALSE(with_head_using(2e7).ran_in_parallel);
    EXPECT_TRUE(with_head_using(3e7).ran_in_parallel);
}

TEST(Verdict, TheVolleysFigureIsPromisedForABusyServerOnlyIfNoThreadsCouldContend) {
    const auto note_with_base_using = [](double cpu_ns) {
        Comparison comparison{.metrics = judged({.slices = 0.08})};
        comparison.pairs.push_back(
            {.slices = {{Side::base, 1000, 2e7, cpu_ns, 0, true}, {Side::head, 1000, 2e7, 2e7}}});
        std::vector<Problem> problems;
        note_doubts_about_cpu(comparison, problems);
        return problems.at(0).message;
    };
    EXPECT_THAT(note_with_base_using(1.8e7), ::testing::HasSubstr("For a busy server, expect +15.6%"));
    EXPECT_THAT(note_with_base_using(3.6e7), ::testing::HasSubstr("so may contention"));
}

TEST(Verdict, TheGeneratorIsBlamedOnlyWhenItAloneHoldsAVerdictUp) {
    EXPECT_TRUE(is_held_up_by_generator(judged({.volleys = -0.1, .slices = -0.005})));
    EXPECT_FALSE(is_held_up_by_generator(judged({.volleys = -0.1, .slices = -0.005, .all_load = 0.2})));
    EXPECT_FALSE(is_held_up_by_generator(judged({.volleys = -0.1, .slices = -0.015, .all_load = 0})));
}

TEST(Verdict, ABudgetIsBrokenOnlyIfSustainedLoadLeansThatWay) {
    const auto against_8_percent = [](double slices) {
        return verdict_against_limit(judged({.slices = slices}).at(Metric::cpu_ns_per_request), 1.08);
    };
    EXPECT_EQ(against_8_percent(0.04), Verdict::worse);
    EXPECT_EQ(against_8_percent(0), Verdict::inconclusive);
}

Decision weighed(Verdict by_time, double head_allocations, bool steady = true, double head_syscalls = 5) {
    const auto server = [&](double allocated, double called) {
        return Figures{{Metric::allocations_per_request, {.value = allocated, .steady = steady}},
                       {Metric::syscalls_per_request, {.value = called, .steady = true}}};
    };
    Contrasts contrasts = count_differences(server(7, 5), server(head_allocations, head_syscalls));
    add_count_votes(server(7, 5), server(head_allocations, head_syscalls), contrasts);
    return decide_with_counts({by_time}, contrasts, std::nullopt);
}

TEST(Verdict, ACountDecidesOnlyWhereTimeIsTheSame) {
    EXPECT_EQ(weighed(Verdict::same, 8).verdict, Verdict::worse);
    EXPECT_EQ(weighed(Verdict::same, 8).decided_by, Metric::allocations_per_request);
    EXPECT_EQ(weighed(Verdict::same, 8, true, 4).verdict, Verdict::mixed);
    EXPECT_EQ(weighed(Verdict::same, 8, false).verdict, Verdict::same);
    EXPECT_EQ(weighed(Verdict::same, 7.002).verdict, Verdict::same);
    EXPECT_EQ(weighed(Verdict::better, 8).verdict, Verdict::better);
    EXPECT_EQ(weighed(Verdict::worse, 6).verdict, Verdict::worse);
    EXPECT_EQ(weighed(Verdict::inconclusive, 8).verdict, Verdict::inconclusive);
}

using Cost = std::function<double(Side, unsigned step)>;

/// Pairs whose slices cost what `cost` says, give or take 1%.
std::vector<Pair> made_up(std::size_t pairs, unsigned steps, const Cost& cost) {
    std::mt19937_64 random{2};
    std::normal_distribution<double> noise{1, 0.01};
    std::vector<Pair> all(pairs);
    for (Pair& pair : all) {
        for (unsigned i = 0; i < 2 * steps; ++i) {
            const Side side = i % 2 == 0 ? Side::base : Side::head;
            pair.slices.push_back({side, 1000, 2e7, 1e7 * cost(side, i / 2) * noise(random)});
        }
    }
    return all;
}

Judgement judge_pairs(const std::vector<Pair>& pairs) {
    return judge({}, ratios_of(pairs), 3.5);
}

TEST(Verdict, ACostThatFallsInFewSlicesStillCounts) {
    // Cheaper in five slices of six, and 5% dearer in all.
    const Judgement batched = judge_pairs(made_up(13, 6, [](Side side, unsigned step) {
        return side == Side::base ? 1 : step == 3 ? 1.55 : 0.95;
    }));
    EXPECT_EQ(batched.verdict, Verdict::worse);
    EXPECT_NEAR(*batched.metrics.at(Metric::cpu_ns_per_request).ratio(), 1.05, 0.01);
}

/// In one slice of thirty, head pays so much more that it is 7% dearer in all.
Cost with_rare_cost(double usual) {
    return [usual, slices = 0U](Side side, unsigned) mutable {
        return side == Side::base ? 1 : usual + (++slices % 30 == 0 ? 2.1 : 0);
    };
}

TEST(Verdict, ARareLargeCostIsNeitherSameNorBetterNorWithinABudget) {
    const auto rare = ratios_of(made_up(20, 6, with_rare_cost(1)));
    const Judgement judgement = judge({}, rare, 3.5);
    EXPECT_EQ(judgement.verdict, Verdict::inconclusive);
    EXPECT_TRUE(hides_rare_cost(judgement.metrics.at(Metric::cpu_ns_per_request), 0.02));
    EXPECT_EQ(judge_pairs(made_up(20, 6, with_rare_cost(0.96))).verdict, Verdict::inconclusive);

    const Voting budget{.limits = {{Metric::cpu_ns_per_request, 1.03}}};
    const auto lucky = ratios_of(made_up(20, 6, [](Side, unsigned) { return 1; }));
    EXPECT_EQ(judge(budget, rare, 3.5).verdict, Verdict::inconclusive);
    EXPECT_EQ(judge(budget, lucky, 3.5).verdict, Verdict::same);

    // The short pairs happened to miss it, and the long ones did not.
    const Voting after_long_pairs{.more_totals =
                                      cut_like(made_up(4, 28, with_rare_cost(1)), {.warmup_ms = 0})};
    EXPECT_EQ(judge({}, lucky, 3.5).verdict, Verdict::same);
    EXPECT_EQ(judge(after_long_pairs, lucky, 3.5).verdict, Verdict::inconclusive);
    EXPECT_TRUE(cut_like(made_up(4, 28, with_rare_cost(1)), {.warmup_ms = 300}).empty());
}

TEST(Planning, WorkWithoutLoadIsHeldAgainstTheServersOwnCpuOverTheTimeThatItTook) {
    // Head is busy for a tenth of its slices, and for a hundredth of base's slices and their lead-ins.
    const Pair pair{
        .slices = {{.side = Side::base,
                    .wall_ns = 20e6,
                    .cpu_ns = 20e6,
                    .other_side_cpu_ns = 0.25e6,
                    .other_side_wall_ns = 25e6},
                   {.side = Side::head, .wall_ns = 20e6, .cpu_ns = 2e6, .other_side_wall_ns = 25e6}}};
    EXPECT_DOUBLE_EQ(background_share({pair}, Side::head), 0.1);
    EXPECT_EQ(background_share({pair}, Side::base), 0);
}

TEST(Planning, WarmsUpPastADriftAndNotForAHostThatChangesSpeed) {
    const PairPlan plan = scouting_plan({});
    const auto warmup = [&](std::size_t pairs, const Cost& cost) {
        return warmup_from_drift(made_up(pairs, plan.slices, cost), plan, 0.02);
    };
    EXPECT_FALSE(warmup(4, [](Side side, unsigned) { return side == Side::head ? 1.2 : 1; }));
    EXPECT_GT(warmup(4, [](Side side, unsigned step) { return side == Side::head && step < 8 ? 1.18 : 1; }),
              240);
    EXPECT_GT(warmup(4, [](Side, unsigned step) { return step < 12 ? 5 : 1; }), 340);
    EXPECT_EQ(
        warmup(2, [](Side, unsigned step) { return step < 4    ? 2
                                                   : step < 8  ? 1.1
                                                   : step < 16 ? 1.6
                                                               : 1; }),
        1400);
    unsigned calls = 0;
    EXPECT_FALSE(warmup(2, [&](Side side, unsigned step) {
        return calls++ < 2 * plan.slices && side == Side::head && step < 8 ? 1.18 : 1;
    }));
    EXPECT_FALSE(warmup(1, [](Side, unsigned step) { return step < 12 ? 1.7 : 1; }));
}

TEST(Planning, LongPairsOverruleOnlyWhenTheirIntervalExcludesTheShortEstimate) {
    const Contrasts brief = judge_pairs(made_up(20, 6, [](Side side, unsigned) {
                                return side == Side::head ? 1.18 : 1;
                            })).metrics;
    EXPECT_EQ(overruled(brief, made_up(4, 28, [](Side, unsigned) { return 1; }), {}),
              Metric::cpu_ns_per_request);
    unsigned calls = 0;
    const auto wild = made_up(4, 28, [&](Side side, unsigned) {
        return side == Side::head && calls++ / 28 % 2 == 0 ? 1.2 : side == Side::head ? 0.8 : 1;
    });
    EXPECT_FALSE(overruled(brief, wild, {}));
}

TEST(Planning, SlicesGrowWithSlowRepliesAndPairsWithSlowStarts) {
    EXPECT_EQ(short_plan({.loaded_latency = 1ms, .max_time = 60s}).slice_ms, 20);
    EXPECT_GE(short_plan({.loaded_latency = 50ms, .max_time = 60s}).slice_ms, 100);
    EXPECT_GE(short_plan({.start_time = 3s, .max_time = 60s}).slices, 50);
}

}  // namespace
}  // namespace layerbench::testing
