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

/// A server and its load. It is kept fully busy, and takes `cost` for each request, give or take `noise`.
class FakeServer final : public LoadSource, public PairedServer {
public:
    FakeServer(Clock::time_point& now, Duration cost, double noise = 0.002)
        : now_{now}, cost_{cost}, noise_{1, noise} {}

    void warm_up(Duration time) override { run({.time = time}); }

    LoadReport run(const loadgen::Burst& burst) override {
        EXPECT_FALSE(paused);
        const Duration time = burst.requests == 1 ? cost_ : burst.time;
        if (on_load) on_load(time);
        now_ += time;
        cpu_ += time;
        LoadReport report{
            .requests = static_cast<std::uint64_t>(seconds(time) / seconds(cost_) * noise_(random_)),
            .elapsed = time};
        report.latency.record(cost_);
        return report;
    }

    LoadSource& connect(Connections /*connections*/) override { return *this; }
    [[nodiscard]] std::optional<Duration> settled_cpu() const override { return cpu_; }
    [[nodiscard]] Duration cpu() const override { return cpu_; }
    [[nodiscard]] std::map<std::string, double> dependency_cpu_ns(
        const std::map<std::string, double>& /*since*/) const override {
        return {};
    }
    [[nodiscard]] bool expects_failures() const override { return false; }
    [[nodiscard]] bool allows_polling() const override { return true; }
    void check_replies(const std::vector<loadgen::Reply>& /*samples*/, PairSide& /*side*/) const override {}
    void set_paused(bool is_paused) override { paused = is_paused; }
    void list_processes() override {}
    void check_processes() override {}
    void check_alive() override {}

    bool paused = false;
    std::function<void(Duration)> on_load;

private:
    Clock::time_point& now_;
    Duration cost_;
    Duration cpu_{0};
    std::mt19937_64 random_{static_cast<std::uint64_t>(cost_.count())};
    std::normal_distribution<double> noise_;
};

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
            load_in_alternation({{Side::base, &base_load}, {Side::head, &head_for(plan)}}, plan, pair);
            return pair;
        };
        const RunSamples samples{.servers = {describe(base), describe(head)},
                                 .comparisons = {take_pairs({measure, [&] { return now; }}, base, head,
                                                            pairing, problems, progress)}};
        return analyse(samples, {.question = pairing.voting ? Question::verdict : Question::figures})
            .run.comparisons.at(0);
    }

    Comparison compare(Duration head_cost, double noise, const Pairing& pairing) {
        FakeServer base_load{now, 1000ns, noise};
        FakeServer head_load{now, head_cost, noise};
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
            return [&, name](Duration time) {
                EXPECT_EQ(other.paused, paused);
                order += name + std::to_string(time / 1ms) + " ";
            };
        };
        a.on_load = log("a", b);
        b.on_load = log("b", a);
        Pair pair;
        load_in_alternation({{Side::base, &a}, {Side::head, &b}},
                            {.slices = 2, .unloaded_slice_ms = 3, .unloaded_slices = 2, .paused = paused},
                            pair);
        EXPECT_EQ(order, "a40 b40 a5 a20 b5 b20 b5 b20 a5 a20 a0 b0 a3 b3 b3 a3 ");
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

TEST_F(Scheduling, ServersThatCannotRunTogetherTakeTurns) {
    base.spec.exclusive = head.spec.exclusive = true;
    const Comparison comparison = compare(1500ns, 0.002, {60s, usual_long_pairs, Voting{}});
    EXPECT_TRUE(comparison.plan.value().alone);
    EXPECT_TRUE(comparison.long_pairs.empty());
    EXPECT_EQ(comparison.verdict, Verdict::worse);
}

}  // namespace
}  // namespace layerbench::testing
