// Rounds and pairs on a made-up load, whose time passes only on its own clock.

#include <gmock/gmock.h>

#include <set>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/turns.hpp"
#include "harness/measure/pair.hpp"
#include "harness/measure/pairing.hpp"
#include "harness/measure/rounds.hpp"
#include "harness/measure/turn.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

/// A server that is kept fully busy, and takes `cost` for each request, give or take `noise`.
class FakeLoad final : public LoadSource {
public:
    FakeLoad(Clock::time_point& now, Duration cost, double noise = 0.002)
        : now_{now}, cost_{cost}, noise_{1, noise} {}

    void warm_up(Duration time) override { now_ += time; }

    LoadReport run(const loadgen::Burst& burst) override {
        now_ += burst.time;
        const double requests = seconds(burst.time) / seconds(cost_) * noise_(random_);
        return {.requests = static_cast<std::uint64_t>(requests), .elapsed = burst.time, .p50 = cost_};
    }

private:
    Clock::time_point& now_;
    Duration cost_;
    std::mt19937_64 random_{static_cast<std::uint64_t>(cost_.count())};
    std::normal_distribution<double> noise_;
};

class Scheduling : public ::testing::Test {
protected:
    /// Two series of turns. `disturbed` says whether the nth turn of the first is contaminated.
    void take_turns(const std::function<bool(std::size_t)>& disturbed, const RoundHooks& hooks = {}) {
        FakeLoad load{now, 10us};
        const auto take = [&](char name) {
            order += name;
            Turn turn = turn_of(load.run({.time = 2s}), {.time = 2s}, false);
            turn.other_cpu_share = name == 'a' && disturbed(first.size()) ? 0.5 : 0;
            return turn;
        };
        take_rounds({{"a", conditions, [&] { return take('a'); }, first},
                     {"b", conditions, [&] { return take('b'); }, second}},
                    hooks, progress, random);
    }

    /// `head_for` gives head's load for a plan.
    Comparison compare(FakeLoad& base_load, const std::function<FakeLoad&(const PairPlan&)>& head_for,
                       const Pairing& pairing) {
        const auto measure = [&](const PairPlan& plan) {
            Pair pair;
            const auto slice = [&](Side side, double lead_in_ms, double ms) {
                FakeLoad& load = side == Side::base ? base_load : head_for(plan);
                load.warm_up(from_ms(lead_in_ms));
                Slice made = slice_of(side, load.run({.time = from_ms(ms)}), false);
                made.cpu_ns = made.wall_ns;
                return made;
            };
            for (unsigned i = 0; i < plan.slices; ++i) {
                for (const Side side : {Side::base, Side::head})
                    pair.slices.push_back(slice(side, plan.lead_in_ms, plan.slice_ms));
            }
            now += from_ms(2 * plan.warmup_ms);
            return pair;
        };
        const RunSamples samples{.servers = {describe(base), describe(head)},
                                 .comparisons = {take_pairs({measure, [&] { return now; }}, base, head,
                                                            pairing, problems, progress)}};
        return analyse(samples, {.question = pairing.voting ? Question::verdict : Question::figures})
            .run.comparisons.at(0);
    }

    Comparison compare(Duration head_cost, double noise, const Pairing& pairing) {
        FakeLoad base_load{now, 1000ns, noise};
        FakeLoad head_load{now, head_cost, noise};
        return compare(
            base_load, [&](const PairPlan&) -> FakeLoad& { return head_load; }, pairing);
    }

    [[nodiscard]] Duration spent() const { return now.time_since_epoch(); }

    Clock::time_point now;
    Progress progress;
    std::mt19937_64 random{2};

    const Conditions conditions{.duration_s = 2, .repeats = 5};
    std::vector<Turn> first;
    std::vector<Turn> second;
    std::string order;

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

TEST_F(Scheduling, PairsStopAtTheFirstCheckpointThatSettlesTheVerdict) {
    for (const auto& [cost, verdict] :
         {std::pair{1200ns, Verdict::worse}, {1001ns, Verdict::same}, {800ns, Verdict::better}}) {
        const Comparison comparison = compare(cost, 0.002, {60s, 0, Voting{}});
        EXPECT_EQ(comparison.verdict, verdict);
        EXPECT_EQ(comparison.pairs.size(), 10U);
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
    FakeLoad base_load{now, 1000ns};
    FakeLoad young{now, 1200ns};
    FakeLoad aged{now, 1001ns};
    const auto head_for = [&](const PairPlan& plan) -> FakeLoad& {
        return plan.slices * plan.slice_ms < 300 ? young : aged;
    };
    const Comparison comparison = compare(base_load, head_for, {60s, usual_long_pairs, Voting{}});
    EXPECT_EQ(comparison.plan.value().slice_ms, 200);
    EXPECT_EQ(comparison.verdict, Verdict::same);
    EXPECT_NE(problem(result, ProblemCode::overruled), "");
}

TEST_F(Scheduling, ServersThatCannotRunTogetherTakeTurns) {
    base.spec.exclusive = head.spec.exclusive = true;
    const Comparison comparison = compare(1500ns, 0.002, {60s, usual_long_pairs, Voting{}});
    EXPECT_TRUE(comparison.plan.value().alone);
    EXPECT_TRUE(comparison.long_pairs.empty());
    EXPECT_EQ(comparison.verdict, Verdict::worse);
}

}  // namespace
}  // namespace layerbench::testing
