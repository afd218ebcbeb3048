// From readings to a verdict: the intervals, the votes and the fold.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/verdict/votes.hpp"
#include "harness/commands/job.hpp"
#include "harness/output/text.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

const Metric& cpu_time = Metric::cpu_ns_per_request;
const Metric& sustained_cpu = Metric::sustained_cpu_ns_per_request;
const Metric& request_rate = Metric::requests_per_second;
const Metric& lone_latency = Metric::unloaded_latency_p50_us;
const Metric& tail_latency = Metric::latency_p99_us;

Truth dearer_by(double ratio) {
    return {{cpu_time, ratio}, {sustained_cpu, ratio}};
}

Comparison usual(const Truth& head, const Rule& rule = {}) {
    return MadeUpRun{head}.as_usual().compared(rule);
}

/// A vote with a margin of 1.
Vote voting(Metric metric, double low, double high) {
    return {.metric = metric,
            .estimate = (low + high) / 2,
            .interval = {low, high},
            .margin = 1,
            .is_main = metric->is_main};
}

TEST(OldAge, BetterWaitsForALongLifeThatKeepsTheGain) {
    const auto verdict = [](double cpu, std::optional<double> in_all, std::optional<Metric> decide_by = {}) {
        MadeUpRun run{dearer_by(cpu)};
        run.as_usual();
        for (std::size_t side = 0; side < 2 && in_all; ++side)
            run.samples.servers[side].rotations.back().readings[Metric::lifetime_cpu_ns_per_request] = {
                side == 0 ? 1e4 : 1e4 * *in_all};
        return run.compared({.decide_by = decide_by, .least_age_s = 30}).verdict;
    };
    EXPECT_EQ(verdict(0.5, std::nullopt), Verdict::inconclusive);
    EXPECT_EQ(verdict(0.5, 0.52), Verdict::better);
    EXPECT_EQ(verdict(0.5, 0.75), Verdict::inconclusive);  // Half of what it put off is still to be done.
    EXPECT_EQ(verdict(0.5, 1, cpu_time), Verdict::inconclusive);
    EXPECT_EQ(verdict(1, std::nullopt), Verdict::same);
    EXPECT_EQ(verdict(2, std::nullopt), Verdict::worse);
}

TEST(Fold, IsTheTableOfTheManual) {
    const Metric memory = Metric::resident_bytes;
    const Vote level = voting(cpu_time, -0.5, 0.5);
    const Metric allocations = Metric::allocations_per_request;
    EXPECT_EQ(fold({voting(cpu_time, -3, -2), voting(allocations, 2, 2)}, allocations).verdict,
              Verdict::worse);
    const Vote unsure = voting(cpu_time, -2, 2);
    const Vote gain = voting(cpu_time, -3, -2);
    const auto verdict = [](const std::vector<Vote>& votes) { return fold(votes).verdict; };
    EXPECT_EQ(verdict({level}), Verdict::same);
    EXPECT_EQ(verdict({unsure}), Verdict::inconclusive);
    EXPECT_EQ(verdict({voting(cpu_time, 0.9, 3)}), Verdict::inconclusive);
    EXPECT_EQ(verdict({unsure, voting(memory, 2, 3)}), Verdict::worse);
    EXPECT_EQ(verdict({gain, voting(memory, 2, 3)}), Verdict::mixed);
    EXPECT_EQ(verdict({level, voting(memory, -3, -2)}), Verdict::better);
    EXPECT_EQ(verdict({unsure, voting(memory, -3, -2)}), Verdict::inconclusive);
    EXPECT_EQ(verdict({gain, voting(request_rate, -5, 0.9)}), Verdict::better);
    // Another row holds nothing up by being unsure, but does once it has found something.
    EXPECT_EQ(verdict({level, voting(memory, -5, 5)}), Verdict::same);
    EXPECT_EQ(verdict({level, voting(memory, 0, 5)}), Verdict::inconclusive);
    EXPECT_EQ(verdict({gain, voting(memory, 0, 5)}), Verdict::inconclusive);
    EXPECT_EQ(verdict({voting(memory, -0.5, 0.5)}), Verdict::inconclusive);
}

TEST(Fold, DecideBySettlesATradeAndADoubt) {
    const std::vector<Vote> trade{voting(cpu_time, -3, -2), voting(request_rate, 2, 3)};
    EXPECT_EQ(fold(trade, cpu_time).verdict, Verdict::better);
    EXPECT_EQ(fold(trade, request_rate).verdict, Verdict::worse);
    EXPECT_EQ(fold(trade, lone_latency).verdict, Verdict::mixed);
    EXPECT_EQ(fold({voting(cpu_time, -3, -2), voting(request_rate, -2, 2)}, cpu_time).verdict,
              Verdict::better);
}

TEST(Fold, ACountDecidesOnlyWhereTimeDoesNot) {
    const Vote more = voting(Metric::allocations_per_request, 2, 2);
    const Vote fewer = voting(Metric::syscalls_per_request, -2, -2);
    EXPECT_EQ(fold({voting(cpu_time, -0.5, 0.5), more}).decided_by, Metric::allocations_per_request);
    EXPECT_EQ(fold({voting(cpu_time, 0.5, 1.2), more}).verdict, Verdict::worse);
    EXPECT_EQ(fold({voting(cpu_time, -0.5, 0.5), more, fewer}).verdict, Verdict::mixed);
    EXPECT_EQ(fold({voting(cpu_time, -3, -2), more}).verdict, Verdict::better);
    EXPECT_EQ(fold({voting(cpu_time, -3, 0), more}).verdict, Verdict::inconclusive);
    EXPECT_EQ(fold({voting(cpu_time, 2, 3), fewer}).verdict, Verdict::worse);
}

RC_GTEST_PROP(Fold, NeverPassesARowThatIsWorseAndDoesNotDependOnTheOrder,
              (const std::vector<std::tuple<std::uint8_t, std::int8_t, std::uint8_t>>& rows)) {
    std::vector<Vote> votes;
    votes.reserve(rows.size());
    for (const auto& [metric, low, width] : rows)
        votes.push_back(
            voting(Metric::all()[metric % Metric::all().size()], low / 40.0, (low + width) / 40.0));
    const Verdict verdict = fold(votes).verdict;
    if (std::ranges::any_of(
            votes, [](const Vote& vote) { return !vote.metric.is_count() && vote.interval.low > 1; }))
        RC_ASSERT(verdict == Verdict::worse || verdict == Verdict::mixed);
    std::ranges::reverse(votes);
    RC_ASSERT(fold(votes).verdict == verdict);
}

TEST(Verdict, FollowsTheMargins) {
    EXPECT_EQ(usual(dearer_by(1.01)).verdict, Verdict::same);
    EXPECT_EQ(usual(dearer_by(1.02)).verdict, Verdict::inconclusive);
    EXPECT_EQ(usual(dearer_by(1.03)).verdict, Verdict::worse);
    EXPECT_EQ(usual(dearer_by(0.97)).verdict, Verdict::better);
    EXPECT_EQ(usual(dearer_by(1.015), {.cpu_margin = 0.005}).verdict, Verdict::worse);
    EXPECT_EQ(usual(dearer_by(1.05), {.cpu_margin = 0.1}).verdict, Verdict::same);
    EXPECT_GT(usual(dearer_by(1.02)).more_seconds_needed, 1);
}

TEST(Verdict, WaitingIsWorseThoughItCostsNoCpu) {
    EXPECT_EQ(usual({{lone_latency, 2}}).decided_by, lone_latency);
    EXPECT_EQ(usual({{request_rate, 0.5}}).verdict, Verdict::worse);
    EXPECT_EQ(usual({{cpu_time, 0.9}, {sustained_cpu, 0.95}, {request_rate, 0.5}}).verdict, Verdict::mixed);
}

TEST(Verdict, AGainInVolleysCountsOnlyIfSustainedLoadBearsItOut) {
    const Comparison flattered = usual({{cpu_time, 0.9}, {sustained_cpu, 1.02}});
    EXPECT_EQ(flattered.verdict, Verdict::inconclusive);
    EXPECT_THAT(flattered.open, ::testing::ElementsAre(sustained_cpu));
    EXPECT_EQ(usual({{cpu_time, 0.9}, {sustained_cpu, 1.02}, {lone_latency, 9}}).verdict, Verdict::worse);
}

TEST(Verdict, WorkThatIsPutOffIsNoGainInARouteEither) {
    MadeUpRun run{Truth{{cpu_time, 0.5}, {sustained_cpu, 0.98}}};
    run.routes = {{{cpu_time, 0.5}}, {}};
    EXPECT_EQ(run.as_usual().compared().verdict, Verdict::inconclusive);
}

TEST(Verdict, ALargeLossUnderSustainedLoadFailsEvenUnconfirmed) {
    const Comparison comparison = usual({{sustained_cpu, 1.15}});
    EXPECT_EQ(comparison.verdict, Verdict::inconclusive);
    EXPECT_EQ(comparison.could_be_far_worse, true);
}

TEST(Verdict, AGrossChangeIsCertainFromOnePairAndAModestOneNeedsThree) {
    EXPECT_EQ(MadeUpRun{dearer_by(60)}.rotate(1).compared().verdict, Verdict::worse);
    MadeUpRun modest{{{sustained_cpu, 1.15}}};
    EXPECT_EQ(modest.as_usual().compared().verdict, Verdict::inconclusive);
    EXPECT_THAT(modest.compared().open, ::testing::ElementsAre(sustained_cpu));
    EXPECT_EQ(modest.rotate(1, 100).compared().verdict, Verdict::inconclusive);
    EXPECT_EQ(modest.rotate(1, 100).compared().verdict, Verdict::worse);
}

TEST(Verdict, ServersThatTookTurnsMustDifferFarMoreInOnePair) {
    MadeUpRun by_turns{dearer_by(1.7)};
    EXPECT_EQ(by_turns.rotate(1, 100).compared().verdict, Verdict::worse);
    by_turns.samples.plan->alone = true;
    EXPECT_EQ(by_turns.compared().verdict, Verdict::inconclusive);
}

TEST(Verdict, ACostThatFallsInFewReadingsCountsInFull) {
    MadeUpRun run{dearer_by(0.96)};
    std::vector<RotationSamples>& head = run.as_usual().samples.servers[1].rotations;
    for (const std::size_t slice : {10, 40, 70}) head.back().readings.at(sustained_cpu).at(slice) += 3.7e4;
    EXPECT_NEAR(run.compared().metrics.at(sustained_cpu).ratio().value(), 1.07, 0.015);
    EXPECT_EQ(run.compared().verdict, Verdict::inconclusive);
    const Rule budget{.question = Question::budgets,
                      .budgets = {{"head", {{{cpu_time, {BudgetForm::factor, 1.03}}}}}}};
    run.samples.servers[0].name = run.samples.comparisons[0].base = "beast";
    EXPECT_EQ(run.analysed(budget).run.checks.at(0).status, CheckStatus::inconclusive);

    for (RotationSamples& rotation : head) rotation.readings.at(cpu_time).front() += 0.4e4;
    EXPECT_NEAR(run.compared().metrics.at(cpu_time).ratio().value(), 1.06, 0.005);
}

TEST(Verdict, AStallCostsItsWholeTimeInRequestsPerSecond) {
    MadeUpRun run{Truth{}};
    // One slice of a hundred takes 26 times as long.
    run.as_usual().samples.servers[1].rotations.back().readings.at(request_rate).front() /= 26;
    EXPECT_NEAR(run.compared().metrics.at(request_rate).ratio().value(), 0.8, 0.015);
}

TEST(Verdict, AnUnsteadyCountVotesOnceItsChangeIsFarBeyondItsSpread) {
    const auto vote_on = [](double base, double head, double spread) -> std::optional<Verdict> {
        const Metric count = Metric::allocations_per_request;
        const auto around = [&](double value) {
            return Figures{
                {count,
                 {.value = value, .min = value - spread / 2, .max = value + spread / 2, .steady = false}}};
        };
        const auto vote = difference_vote(count, count_differences(around(base), around(head)).at(count));
        return vote ? std::optional{vote->verdict()} : std::nullopt;
    };
    EXPECT_EQ(vote_on(27.05, 30.05, 0.05), Verdict::worse);
    EXPECT_EQ(vote_on(427, 30, 5), Verdict::better);
    EXPECT_EQ(vote_on(27.05, 30.05, 1), std::nullopt);
    EXPECT_EQ(vote_on(4.2, 4.9, 0), std::nullopt);
}

TEST(Verdict, AP99ThatHasSurelyRisenAndMayBeFarWorseIsFollowedUp) {
    const auto decided = [](double least_ratio) {
        Vote tail = vote_on_ratio(tail_latency, {12, Interval{least_ratio, 135}}, 0.5);
        tail.needs_proof = true;
        return fold({{.metric = Metric::cpu_ns_per_request, .interval = {0, 0}, .is_main = true}, tail});
    };
    EXPECT_EQ(decided(0.9).verdict, Verdict::same);
    EXPECT_EQ(decided(1.1).verdict, Verdict::inconclusive);
    EXPECT_THAT(decided(1.1).open, ::testing::ElementsAre(tail_latency));
    EXPECT_EQ(decided(1.6).verdict, Verdict::worse);
}

TEST(Verdict, P99VotesOnAWideMarginAndNeverDelaysSame) {
    EXPECT_EQ(usual({{tail_latency, 3}}).decided_by, tail_latency);
    EXPECT_EQ(usual({{tail_latency, 3}}).verdict, Verdict::worse);
    EXPECT_EQ(usual({{tail_latency, 1.4}}).verdict, Verdict::same);
    EXPECT_EQ(MadeUpRun({{tail_latency, 1.4}}).rotate(30, 20).compared({.decide_by = tail_latency}).verdict,
              Verdict::worse);

    MadeUpRun quick{{{"base", {{tail_latency, 0.02}}}, {"head", {{tail_latency, 0.1}}}}};
    EXPECT_EQ(quick.as_usual().compared().verdict, Verdict::same) << "0.8 ms more is under a millisecond.";

    MadeUpRun wild{Truth{}};
    Series& life = wild.as_usual().samples.servers[1].rotations.back().readings;
    life.at(tail_latency) = {1e4, 9e4, 3e4};
    EXPECT_EQ(wild.compared().verdict, Verdict::same);
    EXPECT_THAT(wild.compared().open, ::testing::IsEmpty());
    life.at(tail_latency) = {1e5, 9e5, 3e5};
    EXPECT_EQ(wild.compared().verdict, Verdict::inconclusive) << "Thirty times is more than a host does.";
    EXPECT_THAT(wild.compared().open, ::testing::ElementsAre(tail_latency));
    life.erase(tail_latency);
    EXPECT_EQ(wild.compared().verdict, Verdict::same);
    EXPECT_THAT(wild.compared().metrics.at(tail_latency).unavailable, HasSubstr("too few replies"));
}

TEST(Verdict, ARateVotesOnlyIfTheSlowerSideWasNotHeldBackByTheGenerator) {
    MadeUpRun run{{{request_rate, 0.5}}};
    run.as_usual().samples.servers[0].rotations.back().client_bound_slices = 100;
    EXPECT_EQ(run.compared().verdict, Verdict::worse);
    run.samples.servers[1].rotations.back().client_bound_slices = 100;
    EXPECT_FALSE(run.compared().metrics.at(request_rate).verdict);
    EXPECT_EQ(run.compared().verdict, Verdict::same);
}

TEST(Verdict, NothingIsTheSameWithoutItsMainTimings) {
    EXPECT_EQ(MadeUpRun{Truth{}}.rotate(30).compared().verdict, Verdict::inconclusive);
    MadeUpRun unseen{Truth{}};
    for (ServerSamples& server : unseen.as_usual().samples.servers) {
        server.cpu_unavailable = "it is another user's";
        for (RotationSamples& rotation : server.rotations) rotation.readings.erase(cpu_time);
    }
    EXPECT_EQ(unseen.compared().verdict, Verdict::inconclusive);
    EXPECT_THAT(unseen.compared().open, ::testing::IsEmpty());
    EXPECT_EQ(exit_code_of(unseen.result("compare")), ExitCode::inconclusive);
}

TEST(Verdict, WorkPushedOntoADependencyIsNoGain) {
    const Comparison pushed =
        usual({{cpu_time, 0.9}, {sustained_cpu, 0.9}, {Metric::total_cpu_ns_per_request, 1.05}},
              {.with_dependencies = true});
    EXPECT_EQ(pushed.verdict, Verdict::mixed);
    EXPECT_NEAR(pushed.metrics.at(Metric::total_cpu_ns_per_request).ratio().value(), 1.05, 0.005);
    const auto with_total = [](double total, std::optional<Metric> decide_by = {}) {
        return usual({{cpu_time, 0.9}, {sustained_cpu, 0.9}, {Metric::total_cpu_ns_per_request, total}},
                     {.decide_by = decide_by, .with_dependencies = true})
            .verdict;
    };
    EXPECT_EQ(with_total(1), Verdict::inconclusive);
    EXPECT_EQ(with_total(1, cpu_time), Verdict::better);
    EXPECT_EQ(with_total(0.96), Verdict::better);
}

TEST(Verdict, ARouteThatGotClearlyDearerDecidesThoughTheMixHidesIt) {
    const auto with_rare_route = [](double mix, double route) {
        MadeUpRun run{dearer_by(mix)};
        run.routes = {{}, dearer_by(route)};
        return run.as_usual().compared();
    };
    for (const double mix : {1.0, 1.02}) {
        EXPECT_EQ(with_rare_route(mix, 2).verdict, Verdict::worse);
        EXPECT_EQ(with_rare_route(mix, 2).decided_by_request, "route 1");
    }
    EXPECT_EQ(with_rare_route(0.9, 2).verdict, Verdict::mixed);
    EXPECT_EQ(with_rare_route(1, 1.15).verdict, Verdict::same);
    EXPECT_EQ(with_rare_route(1, 0.5).verdict, Verdict::better);
    EXPECT_EQ(with_rare_route(1.02, 0.5).verdict, Verdict::inconclusive);
}

TEST(Verdict, AnInconclusiveOnePassesOnlyIfCpuAndRateAreShownToBeWithinTenPercent) {
    const auto exit_code = [](const Truth& truth, double margin) {
        const Result result = MadeUpRun{truth}.as_usual().result("compare", {.cpu_margin = margin});
        EXPECT_EQ(result.verdict, Verdict::inconclusive);
        EXPECT_EQ(summarize_comparison(result).decision.ends_with("so this run fails."),
                  exit_code_of(result) != ExitCode::ok);
        return exit_code_of(result);
    };
    EXPECT_EQ(exit_code(dearer_by(1.02), 0.02), ExitCode::ok);
    EXPECT_EQ(exit_code(dearer_by(1.12), 0.12), ExitCode::inconclusive);
    EXPECT_EQ(exit_code({{request_rate, 0.88}}, 0.02), ExitCode::inconclusive);

    Result two = MadeUpRun{dearer_by(0.8)}.as_usual().result("compare");
    add_analysis(two, MadeUpRun{Truth{}}.rotate(1).analysed());
    EXPECT_EQ(two.verdict, Verdict::better);
    EXPECT_EQ(exit_code_of(two), ExitCode::inconclusive);
}

TEST(Verdict, SameCostsNothingAndSaysThatItDidNotHelpOnlyOfANotedIdea) {
    const auto decision = [](double ratio, std::optional<bool> noted = {}) {
        return summarize_comparison(MadeUpRun{dearer_by(ratio)}.as_usual().result(
                                        "compare", {.cpu_margin = 0.05, .meant_to_help = noted}))
            .decision;
    };
    EXPECT_THAT(decision(1), ::testing::EndsWith("same. It costs nothing."));
    EXPECT_THAT(decision(1, true), HasSubstr("It did not help"));
    EXPECT_THAT(decision(0.96, true),
                ::testing::ContainsRegex("about [34][.0-9]*% cheaper, within the margin of 5%. Keep"));
    EXPECT_THAT(decision(1.035), ::testing::AllOf(HasSubstr("% dearer"), Not(HasSubstr("evert"))));
}

/// Whether any look of a whole comparison finds a change, where every voter is worse by this share of its
/// margin.
bool raises_false_alarm(double share_of_margin, std::uint64_t seed) {
    Truth truth;
    for (const Metric metric : rotated_metrics()) {
        const double ratio = 1 + share_of_margin * std::max(metric->margin, default_margin);
        truth[metric] = metric->better == Better::bigger ? 1 / ratio : ratio;
    }
    MadeUpRun run{truth, seed};
    run.routes = {{{cpu_time, 1 + share_of_margin * 0.2}, {lone_latency, 1 + share_of_margin * 0.5}}};
    run.noise = {.process = 0.01, .reading = 0.015};
    const Rule rule{.checks = all_checks(), .with_dependencies = true};
    for (unsigned look = 1, rotations = 0; rotations < 60; ++look) {
        const unsigned more = rotations * 3 / 10 + 1;
        rotations += more;
        const bool lives = look % 2 == 1;
        run.rotate(more - 1).rotate(1, lives ? 12 : 0);
        for (const Metric metric : Metric::all()) {
            if (!lives || !metric.is_check() || metric == Metric::connections_held) continue;
            const double level = 100 * (metric->checking.least + 1) * (metric->margin > 0 ? 1 : 0);
            const double margin = std::max(metric->margin * level, metric->checking.least);
            run.samples.servers[0].checked[metric].push_back({std::vector(4, level)});
            run.samples.servers[1].checked[metric].push_back(
                {std::vector(4, level + margin * (share_of_margin + run.draw(0.2)))});
        }
        const Verdict verdict = run.compared(rule).verdict.value();
        if (verdict != Verdict::same && verdict != Verdict::inconclusive) return true;
    }
    return false;
}

TEST(SimulatedVoters, RaiseAtMostOneFalseAlarmInAHundredAtNoChangeAndJustInsideTheirMargins) {
    constexpr unsigned comparisons = 600;
    for (const double share : {0.0, 0.98}) {
        unsigned alarms = 0;
        for (unsigned seed = 0; seed < comparisons; ++seed) alarms += raises_false_alarm(share, seed) ? 1 : 0;
        std::printf("at %.0f%% of every margin: %u false in %u\n", 100 * share, alarms, comparisons);
        EXPECT_LE(alarms, comparisons / 100);
    }
    EXPECT_TRUE(raises_false_alarm(2, 0));
}

}  // namespace
}  // namespace layerbench::testing
