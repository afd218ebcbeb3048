// Rounds and pairs on a made-up load, whose time passes only on its own clock.

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <set>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/ladder/turns.hpp"
#include "harness/analysis/rotations/planning.hpp"
#include "harness/measure/ladder/rounds.hpp"
#include "harness/measure/ladder/turn.hpp"
#include "harness/measure/rotations/pairing.hpp"
#include "harness/measure/rotations/rotation.hpp"
#include "tests/support/fake_server.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

class Scheduling : public ::testing::Test {
protected:
    /// Two series of turns. `disturbed` says whether the nth turn of the first is contaminated.
    void take_turns(const std::function<bool(std::size_t)>& disturbed, const RoundHooks& hooks = {}) {
        FakeServer load{now, 10us};
        const auto take = [&](char name) {
            order += name;
            Turn turn = turn_of(load.run({.time = 2s}), {.time = 2s}, false);
            turn.other_cpu_share = name == 'a' && disturbed(first.size()) ? 0.5 : 0;
            return turn;
        };
        take_rounds({{conditions, [&](unsigned) { return take('a'); }, first},
                     {conditions, [&](unsigned) { return take('b'); }, second}},
                    hooks, progress, random);
    }

    /// `head_for` gives head for a plan.
    Comparison compare(FakeServer& base_load, const std::function<FakeServer&(const PairPlan&)>& head_for,
                       const Pairing& pairing) {
        const auto measure = [&](const PairPlan& plan) {
            Pair pair;
            load_in_rotation({&base_load, &head_for(plan)}, plan).add_to(pair, both);
            if (route_ratio) {
                pair.base.routes = {{1, {{Metric::cpu_ns_per_request, 1000}}}};
                pair.head.routes = {{1, {{Metric::cpu_ns_per_request, 1000 * *route_ratio}}}};
            }
            return pair;
        };
        RunSamples samples{.servers = {describe(base), describe(head)},
                           .comparisons = {take_pairs({.measure = measure,
                                                       .now = [&] { return now; },
                                                       .connections = 64,
                                                       .may_poll = may_poll,
                                                       .routes = route_ratio ? 1U : 0U},
                                                      base, head, pairing, problems, progress)}};
        if (route_ratio) samples.conditions.requests = {{.name = "only"}};
        add_analysis(result,
                     analyse(samples, {.question = pairing.voting ? Question::verdict : Question::figures}));
        return result.runs.back().comparisons.at(0);
    }

    Comparison compare(Duration head_cost, double noise, const Pairing& pairing) {
        FakeServer base_load{now, 1000ns, noise};
        FakeServer head_load{now, head_cost, noise};
        return compare(
            base_load, [&](const PairPlan&) -> FakeServer& { return head_load; }, pairing);
    }

    Comparison compare(FakeServer& head_load, const Pairing& pairing) {
        FakeServer base_load{now, 1000ns};
        return compare(
            base_load, [&](const PairPlan&) -> FakeServer& { return head_load; }, pairing);
    }

    [[nodiscard]] Duration spent() const { return now.time_since_epoch(); }

    Clock::time_point now;
    Progress progress;
    std::mt19937_64 random{2};

    const Conditions conditions{.duration_s = 2, .repeats = 5};
    std::vector<Turn> first;
    std::vector<Turn> second;
    std::string order;

    const std::map<std::size_t, Side> both{{0, Side::base}, {1, Side::head}};
    bool may_poll = false;
    std::optional<double> route_ratio;  ///< What the load's one route costs head, as a multiple of base.
    Subject base{.name = "base"};
    Subject head{.name = "head"};
    Result result;
    const Secrets secrets{};
    ProblemLog problems{result.problems, {}, secrets};
};

TEST_F(Scheduling, EachRoundHasOneTurnOfEachSeriesInAnOrderOfItsOwn) {
    take_turns([](std::size_t) { return false; });
    ASSERT_EQ(order.size(), 10U);
    std::set<std::string> orders;
    for (std::size_t at = 0; at < order.size(); at += 2) orders.insert(order.substr(at, 2));
    EXPECT_THAT(orders, ::testing::ElementsAre("ab", "ba"));
    EXPECT_EQ(first.back().round, 5U);
}

TEST_F(Scheduling, OnlyTheSeriesThatLostATurnMakesUpForIt) {
    take_turns([](std::size_t turn) { return turn == 1; });
    EXPECT_EQ(first.size(), 6U);
    EXPECT_EQ(clean_turns(first).size(), 5U);
    EXPECT_EQ(second.size(), 5U);
}

TEST_F(Scheduling, AHostThatStaysBusyGetsHalfAsManyRoundsAgainAndNoMore) {
    take_turns([](std::size_t) { return true; });
    EXPECT_EQ(first.size(), 8U);
    EXPECT_EQ(spent(), (8 + 5) * 2s);
}

TEST_F(Scheduling, ASpoiledRoundIsDroppedWhole) {
    take_turns([](std::size_t) { return false; },
               {.spoiled = [](unsigned round) { return round == 2 ? "why" : ""; }});
    for (const std::vector<Turn>& turns : {first, second}) {
        EXPECT_EQ(turns.size(), 6U);
        EXPECT_EQ(turns.at(1).contaminated, "why");
    }
}

TEST_F(Scheduling, APairAlternatesItsSidesAndMeasuresNoLeadIn) {
    FakeServer a{now, 1000ns};
    FakeServer b{now, 500ns};
    for (const bool paused : {false, true}) {
        order.clear();
        const auto log = [&](const std::string& name, const FakeServer& other) {
            return [&, name](const loadgen::Burst& burst) {
                EXPECT_EQ(other.paused, paused);
                order += name + (burst.requests == 1 ? "" : std::to_string(burst.time / 1ms)) + " ";
            };
        };
        a.on_load = log("a", b);
        b.on_load = log("b", a);
        Pair pair;
        load_in_rotation({&a, &b},
                         {.slices = 2, .unloaded_slice_ms = 3, .unloaded_slices = 2, .paused = paused})
            .add_to(pair, both);
        EXPECT_EQ(order, "a40 b40 a5 a20 b5 b20 b5 b20 a5 a20 a b a3 b3 b3 a3 ");
        for (const Slice& slice : pair.slices) {
            EXPECT_EQ(slice.cpu_ns, 20e6);
            EXPECT_EQ(slice.other_side_wall_ns, 25e6);
        }
        EXPECT_EQ(pair.base.unloaded_p50_us, 1);
        EXPECT_EQ(pair.head.unloaded_p50_us, 0.5);
        EXPECT_FALSE(a.paused || b.paused);
    }
}

TEST_F(Scheduling, PairsStopAtTheFirstCheckpointThatSettlesTheVerdict) {
    for (const auto& [cost, verdict] :
         {std::pair{1200ns, Verdict::worse}, {1001ns, Verdict::same}, {800ns, Verdict::better}}) {
        const Comparison comparison = compare(cost, 0.002, {60s, 0, Voting{}});
        EXPECT_EQ(comparison.verdict, verdict);
        // Only `worse` can stand before there has been enough load to meet a rare cost.
        EXPECT_EQ(comparison.pairs.size(), verdict == Verdict::worse ? 8U : comparison.pairs_for_rare_costs);
        EXPECT_GE(load_ms(comparison.plan.value()) * static_cast<double>(comparison.pairs_for_rare_costs),
                  3000);
    }
}

TEST_F(Scheduling, PairsThatSettleNothingUseTheirTimeAndNoMore) {
    const Comparison comparison = compare(1018ns, 0.1, {20s, usual_long_pairs, Voting{}});
    EXPECT_EQ(comparison.verdict, Verdict::inconclusive);
    EXPECT_GT(comparison.more_seconds_needed, 0);
    EXPECT_GT(spent(), 19s);
    EXPECT_LE(spent(), 20s);
}

TEST_F(Scheduling, WithNoVerdictToReachPairsTakeAllTheirTimeAndAreNeverFewerThanFour) {
    EXPECT_EQ(compare(2000ns, 0.002, {1ms}).pairs.size(), 4U);
    now = {};
    EXPECT_FALSE(compare(2000ns, 0.002, {10s}).verdict);
    EXPECT_GT(spent(), 9s);
}

TEST_F(Scheduling, ShortPairsThatLongOnesContradictAreMeasuredAgainInLongSlices) {
    FakeServer base_load{now, 1000ns};
    FakeServer young{now, 1200ns};
    FakeServer aged{now, 1001ns};
    const auto head_for = [&](const PairPlan& plan) -> FakeServer& {
        return plan.slices * plan.slice_ms < 300 ? young : aged;
    };
    const Comparison comparison = compare(base_load, head_for, {60s, usual_long_pairs, Voting{}});
    EXPECT_EQ(comparison.plan.value().slice_ms, 200);
    EXPECT_EQ(comparison.verdict, Verdict::same);
    EXPECT_NE(problem(result, ProblemCode::overruled), "");
}

TEST_F(Scheduling, ARouteThatIsProvablyWorseEndsThePairsUnlessTheMixMayBeBetter) {
    const auto pairs = [&](double ratio, Duration head_cost, const Voting& voting = {}) {
        route_ratio = ratio;
        return compare(head_cost, 0.2, {20s, 0, voting}).pairs.size();
    };
    const std::size_t unsettled = pairs(1, 1020ns);
    EXPECT_LT(pairs(3, 1020ns), unsettled / 3);
    EXPECT_EQ(result.runs.back().comparisons.at(0).verdict, Verdict::worse);
    EXPECT_EQ(result.runs.back().comparisons.at(0).decided_by_request, "only");
    EXPECT_EQ(pairs(1.15, 1020ns), unsettled);
    EXPECT_EQ(pairs(0.3, 1020ns), unsettled);
    for (const Metric metric : {Metric::cpu_ns_per_request, Metric::allocations_per_request})
        EXPECT_EQ(pairs(3, 1020ns, {.decide_by = metric}), unsettled) << metric->key;
    EXPECT_EQ(pairs(3, 930ns), pairs(1, 930ns));
}

TEST_F(Scheduling, ServersThatCannotRunTogetherTakeTurns) {
    base.spec.exclusive = head.spec.exclusive = true;
    const Comparison comparison = compare(1500ns, 0.002, {60s, usual_long_pairs, Voting{}});
    EXPECT_TRUE(comparison.plan.value().alone);
    EXPECT_TRUE(comparison.long_pairs.empty());
    EXPECT_EQ(comparison.verdict, Verdict::worse);
}

/// With a CPU for the generator to poll on.
class InVolleys : public Scheduling {
protected:
    InVolleys() { may_poll = true; }

    static PairedRatio cpu_of(const Comparison& comparison) {
        return comparison.metrics.at(Metric::cpu_ns_per_request).paired.value();
    }

    const Pairing usual{60s, usual_long_pairs, Voting{}};
};

TEST_F(InVolleys, EachRunFollowsAnotherServersAndAnyTwoServersMakeAPair) {
    std::array servers{FakeServer{now, 1000ns, 0}, FakeServer{now, 1500ns, 0}, FakeServer{now, 2000ns, 0}};
    std::vector<PairedServer*> all;
    for (FakeServer& server : servers) {
        server.on_load = [&, name = static_cast<char>('a' + all.size())](const loadgen::Burst& burst) {
            EXPECT_TRUE(burst.spin || burst.requests == 1);
            if (burst.volleys > 0) order += name;
        };
        all.push_back(&server);
    }
    const Rotation seen =
        load_in_rotation(all, {.slices = 2, .polls = true, .volleys_ms = 5, .volleys_per_run = 2});
    EXPECT_EQ(order, "aabbccaabbcc");
    Pair pair;
    seen.add_to(pair, {{2, Side::base}, {1, Side::head}});
    EXPECT_NEAR(std::exp(ratios_of(pair).volleys.value().typical), 0.75, 1e-5);
    EXPECT_NEAR(std::exp(ratios_of(pair)[Metric::cpu_ns_per_request].value().typical), 0.75, 1e-3);
}

TEST_F(InVolleys, VolleysGiveTheRatioWhereSustainedLoadBearsThemOut) {
    for (const auto& [cost, verdict] :
         {std::pair{1040ns, Verdict::worse}, {1001ns, Verdict::same}, {960ns, Verdict::better}}) {
        now = {};
        FakeServer head_load{now, cost};
        const Comparison comparison = compare(head_load, usual);
        EXPECT_EQ(comparison.verdict, verdict);
        EXPECT_TRUE(cpu_of(comparison).is_from_volleys());
        EXPECT_NEAR(cpu_of(comparison).value, in_ns(cost) / 1000, 0.001);
        EXPECT_LT(spent(), verdict == Verdict::worse ? 5s : 8s);
    }
    EXPECT_TRUE(result.problems.empty());
}

TEST_F(InVolleys, SustainedLoadDecidesWhereItDisagreesAndTheResultSaysSo) {
    // The first gains only in volleys. The second's volleys are right on the whole, but only by chance: the
    // first of each run misses the cache, and the rest do not.
    const std::vector<std::function<double(unsigned)>> factors{
        [](unsigned) { return 0.85; }, [](unsigned nth) { return nth % 4 == 0 ? 1.15 : 0.95; }};
    for (const auto& factor : factors) {
        result.problems.clear();
        FakeServer head_load{now, 1100ns};
        head_load.volley_factor = factor;
        const Comparison comparison = compare(head_load, usual);
        EXPECT_EQ(comparison.verdict, Verdict::worse);
        EXPECT_FALSE(cpu_of(comparison).is_from_volleys());
        EXPECT_NEAR(cpu_of(comparison).value, 1.1, 0.005);
        EXPECT_THAT(problem(result, ProblemCode::overruled), HasSubstr("depends on the cache"));
        EXPECT_THAT(problem(result, ProblemCode::overruled), HasSubstr("The sustained load decides"));
    }
}

TEST_F(InVolleys, ReadingsOfPairsThatWereDroppedAreNotGivenAsTheFigure) {
    FakeServer head_load{now, 1000ns};
    head_load.volley_factor = [](unsigned) { return 0.85; };
    EXPECT_EQ(compare(head_load, usual).plan.value().volleys_ms, 0);
    EXPECT_THAT(problem(result, ProblemCode::overruled), HasSubstr("are from further pairs"));
}

TEST_F(InVolleys, AVerdictOnLittleLoadSaysWhatItCouldHaveMissed) {
    FakeServer head_load{now, 900ns};
    EXPECT_EQ(compare(head_load, {4s, usual_long_pairs, Voting{}}).verdict, Verdict::better);
    EXPECT_THAT(problem(result, ProblemCode::out_of_time), HasSubstr("rare, large cost"));
}

TEST_F(InVolleys, ATimerIsNotChargedForTheTimeOfTheOtherSidesVolleys) {
    // Each of head's volleys costs 1% more, and it uses as much again between them.
    const std::vector<Volleys> spells{
        {.side = Side::base, .requests = 2, .cpu_ns = 2000, .runs_cpu_ns = {{1000, 1000}}},
        {.side = Side::head, .requests = 2, .cpu_ns = 2040, .runs_cpu_ns = {{1010, 1010}}}};
    EXPECT_NEAR(std::exp(ratios_of({}, spells).volleys.value().total), 1.01, 1e-9);
}

TEST_F(InVolleys, AChangeThatVariesBetweenProcessesIsMarked) {
    FakeServer base_load{now, 1000ns};
    std::array heads{FakeServer{now, 1400ns}, FakeServer{now, 1600ns}};
    std::size_t started = 0;
    EXPECT_EQ(compare(base_load, [&](const PairPlan&) -> FakeServer& { return heads.at(started++ % 2); },
                      {60s, 0, Voting{}})
                  .verdict,
              Verdict::worse);
    EXPECT_THAT(problem(result, ProblemCode::readings_differ), HasSubstr("depends on the cache"));
}

TEST_F(InVolleys, ServersThatAreKnownToGetMuchCheaperAreWarmedUp) {
    for (const auto& [aged_ns, warmup_ms] : {std::pair{900, 15}, {300, 1400}}) {
        Pairing pairing = usual;
        pairing.aged_cpu_ns = aged_ns;
        EXPECT_EQ(compare(1200ns, 0.002, pairing).plan.value().warmup_ms, warmup_ms);
    }
}

TEST_F(InVolleys, AServerThatDoesNotGoBackToSleepIsMeasuredInSlices) {
    FakeServer head_load{now, 1100ns};
    head_load.stays_awake = true;
    const Comparison comparison = compare(head_load, usual);
    EXPECT_EQ(comparison.plan.value().volleys_ms, 0);
    EXPECT_EQ(comparison.verdict, Verdict::worse);
}

TEST_F(InVolleys, SoIsOneThatPollsOrIsSlowOrHasMoreWorkingThreadsThanCpus) {
    for (const Traits& traits :
         {Traits{.busy_polls = true}, Traits{.loaded_latency = 50ms}, Traits{.working_threads = 2}}) {
        head.traits = traits;
        EXPECT_EQ(compare(1200ns, 0.002, usual).plan.value().volleys_ms, 0);
    }
}

}  // namespace
}  // namespace layerbench::testing
