// The checks' rules, on made-up readings.

#include "harness/analysis/checks/checks.hpp"

#include <gmock/gmock.h>

#include <random>

#include "harness/analysis/analyse.hpp"
#include "harness/config/values.hpp"
#include "harness/measure/checks/check_steps.hpp"
#include "harness/output/text.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

using Passes = std::vector<CheckSeries>;

Contrast row_of(Metric metric, const Passes& base, const Passes& head) {
    const RunSamples samples{.servers = {{.name = "base", .checked = {{metric, base}}},
                                         {.name = "head", .checked = {{metric, head}}}},
                             .comparisons = {{"base", "head"}}};
    return analyse(samples, {.question = Question::verdict, .checks = all_checks()})
        .run.contrast("head", metric);
}

std::optional<Verdict> vote_on(Metric metric, const Passes& base, const Passes& head) {
    return row_of(metric, base, head).verdict;
}

Passes thrice(const CheckSeries& series) {
    return Passes(3, series);
}

TEST(Checks, AFailureIsOneSidesOwnOnceItRecursAndTheOtherHasNone) {
    const auto vote = [](std::string_view base, std::string_view head) {
        const auto passes = [](std::string_view marks) {
            Passes all;
            for (const char mark : marks) all.push_back({{mark == 'x' ? 1.0 : 0.0}});
            return all;
        };
        return vote_on(Metric::find("hang_up_failures").value(), passes(base), passes(head));
    };
    EXPECT_EQ(vote("......", "xxxxxx"), Verdict::worse);
    EXPECT_EQ(vote("xxxxxx", "......"), Verdict::better);
    EXPECT_EQ(vote("...........", "x.x.x.x.x.x"), Verdict::worse);
    EXPECT_EQ(vote(".....", "xxxxx"), Verdict::inconclusive);
    EXPECT_EQ(vote("..", "x."), Verdict::inconclusive);
    EXPECT_EQ(vote(".....", "x...."), std::nullopt);
    EXPECT_EQ(vote("......x", "xxxxxxx"), std::nullopt);
}

TEST(Checks, ASideThatServesMoreOnSeveralCpusMayCostAsMuchMore) {
    const auto verdict = [](double head_rate, double head_cpu) {
        const auto side = [](const char* name, double rate, double cpu) {
            return ServerSamples{.name = name,
                                 .checked = {{Metric::scaled_requests_per_second, thrice({{rate}})},
                                             {Metric::scaled_cpu_ns_per_request, thrice({{cpu}})}}};
        };
        const RunSamples samples{.servers = {side("base", 1000, 1000), side("head", head_rate, head_cpu)},
                                 .comparisons = {{"base", "head"}}};
        return analyse(samples, {.question = Question::verdict, .checks = all_checks()}).verdict;
    };
    EXPECT_EQ(verdict(600, 600), Verdict::worse);
    EXPECT_EQ(verdict(1600, 1600), Verdict::better);
    EXPECT_EQ(verdict(1600, 3000), Verdict::mixed);
    EXPECT_EQ(verdict(1000, 1600), Verdict::worse);
}

TEST(Checks, LessCpuForAwkwardClientsIsAGainOnlyInAHeadThatKeepsUp) {
    const auto verdict = [](double head_rate) {
        const auto side = [](const char* name, double rate, double cpu) {
            return ServerSamples{.name = name,
                                 .checked = {{Metric::scaled_requests_per_second, thrice({{rate}})},
                                             {Metric::abandoned_cpu_ns_per_request, thrice({{cpu}})}}};
        };
        const RunSamples samples{.servers = {side("base", 1000, 3e5), side("head", head_rate, 1e5)},
                                 .comparisons = {{"base", "head"}}};
        return analyse(samples, {.question = Question::verdict, .checks = all_checks()}).verdict;
    };
    EXPECT_EQ(verdict(1000), Verdict::better);
    EXPECT_EQ(verdict(100), Verdict::worse);
}

TEST(Checks, AChangeMustPassBothItsShareAndItsAmount) {
    const auto memory = [](double base, double head) {
        return vote_on(Metric::resident_bytes, thrice({{base}}), thrice({{head}}));
    };
    EXPECT_EQ(memory(5e6, 8e6), Verdict::worse);
    EXPECT_EQ(memory(8e6, 5e6), Verdict::better);
    EXPECT_EQ(memory(5e6, 6.9e6), std::nullopt);
    EXPECT_EQ(memory(100e6, 109e6), std::nullopt);
}

TEST(Checks, AFindingVotesOnlyOnceEveryPassHasShownIt) {
    const CheckSeries low{{5e6}};
    const CheckSeries high{{9e6}};
    EXPECT_EQ(vote_on(Metric::resident_bytes, {low, low}, {high, high}), Verdict::inconclusive);
    EXPECT_EQ(vote_on(Metric::resident_bytes, {low, low}, {high, low}), std::nullopt);
    EXPECT_EQ(vote_on(Metric::resident_bytes, {low, low, high}, {high, high, low}), std::nullopt);
    EXPECT_EQ(vote_on(Metric::resident_bytes, {low, low}, {high, {.unavailable = "it failed"}}),
              Verdict::inconclusive);
    EXPECT_EQ(vote_on(Metric::resident_bytes, thrice(low), {high, {{7.1e6}}, high}), Verdict::inconclusive)
        << "One pass cleared the margin by too little.";
}

/// 33 readings, 10,000 requests apart.
Passes growing(const std::function<double(double)>& bytes_after) {
    std::vector<double> requests;
    std::vector<double> bytes;
    for (int i = 0; i <= 32; ++i) bytes.push_back(bytes_after(requests.emplace_back(1e4 * i)));
    return thrice(growth_in_second_half(bytes, requests, least_growth_bytes));
}

TEST(Checks, OnlyGrowthThatGoesOnIsALeak) {
    const auto against_flat = [](const std::function<double(double)>& head) {
        return vote_on(Metric::resident_growth_bytes_per_request, growing([](double) { return 5e6; }),
                       growing(head));
    };
    EXPECT_EQ(against_flat([](double n) { return 8 * n; }), Verdict::worse);
    EXPECT_EQ(against_flat([](double n) { return 2e6 * std::floor(80 * n / 2e6); }), Verdict::worse);
    EXPECT_EQ(against_flat([](double n) { return 2e6 * std::floor(n / 70e3); }), Verdict::worse);
    EXPECT_EQ(against_flat([](double n) { return 100 * std::min(n, 100e3); }), std::nullopt);
    EXPECT_EQ(against_flat([](double n) { return 100 * std::min(n, 240e3); }), std::nullopt);
    EXPECT_EQ(against_flat([](double n) { return 100 * std::fmod(n, 90e3); }), std::nullopt);
    EXPECT_EQ(against_flat([](double n) { return 50e6 - 100 * n; }), std::nullopt);
    EXPECT_EQ(against_flat([](double n) { return n; }), std::nullopt);
}

TEST(Checks, ACostThatKeepsRisingIsAgeingAndWarmingUpIsNot) {
    // The host is slow in the middle.
    const auto life = [](double young, double middle, double old) {
        return thrice(
            {std::vector(6, 1e4 * old), {std::vector(6, 1e4 * young), std::vector(6, 1.5e4 * middle)}});
    };
    const auto vote = [](const Passes& base, const Passes& head) {
        return vote_on(Metric::aged_cpu_ns_per_request, base, head);
    };
    EXPECT_EQ(vote(life(1, 1, 1), life(1, 1.03, 1.06)), Verdict::worse);
    EXPECT_EQ(vote(life(1, 1, 1), life(0.9, 0.95, 1)), Verdict::worse);
    EXPECT_EQ(vote(life(1, 1, 1), life(1, 1, 3)), Verdict::worse);
    EXPECT_EQ(vote(life(1, 1, 1), life(1, 3, 3)), Verdict::worse);
    EXPECT_EQ(vote(life(1, 1, 1), life(100, 220, 300)), Verdict::worse);
    EXPECT_EQ(vote(life(1, 1, 1), life(100, 110, 120)), std::nullopt);
    EXPECT_EQ(vote(life(1, 1, 1), life(1.2, 1.2, 1.2)), std::nullopt);
    EXPECT_EQ(vote(life(1, 1, 1), life(1.5, 1, 1)), std::nullopt);
    EXPECT_EQ(vote(life(1.5, 1, 1), life(1, 1, 1)), std::nullopt);
}

TEST(Checks, NoiseAsLargeAsTheMarginGivesFewFalseAlarms) {
    std::mt19937_64 random{5};
    std::lognormal_distribution<double> each_reading{0, 0.1};
    std::lognormal_distribution<double> each_process{0, 0.05};
    const auto noisy = [&] {
        Passes passes(3);
        for (CheckSeries& series : passes) {
            const double level = 5e4 * each_process(random);
            for (int i = 0; i < 17; ++i) series.values.push_back(level * each_reading(random));
        }
        return passes;
    };
    std::map<std::optional<Verdict>, int> votes;
    for (int i = 0; i < 2000; ++i) ++votes[vote_on(Metric::cpu_ns_per_connection, noisy(), noisy())];
    EXPECT_LE(votes[Verdict::worse] + votes[Verdict::better], 1);
    EXPECT_LE(votes[Verdict::inconclusive], 20) << "Each of these costs another pass.";
}

TEST(Checks, AConnectionsCostThatIsLostBesideItsRequestHasNoFigureButStillVotes) {
    const Metric metric = Metric::cpu_ns_per_connection;
    const auto figure = [&](const CheckSeries& series) {
        ServerResult server;
        server.checked[metric] = {series};
        summarize_checks(server);
        return server.metrics.at(metric);
    };
    const CheckSeries negative{{-163e3, -177e3, -85e3, -87e3, -84e3}};
    EXPECT_EQ(figure(negative).value, std::nullopt);
    EXPECT_THAT(figure(negative).unavailable, HasSubstr("use a cheaper request"));
    EXPECT_EQ(figure({{-40e3, -5e3, 30e3, 60e3, 90e3}}).value, std::nullopt);
    EXPECT_EQ(figure({.values = {28e3, 29e3, 30e3, 31e3, 32e3}, .resolution = 100e3}).value, std::nullopt);
    EXPECT_EQ(figure({.values = {-5e3, 29e3, 30e3, 31e3, 32e3}, .resolution = 600}).value, 30e3);
    EXPECT_EQ(figure({.values = {28e3, 29e3, 30e3, 31e3, 32e3}, .resolution = 100e3}).at_most, 130e3);

    const auto against_negative = [&](double head) {
        return row_of(metric, thrice(negative), thrice({std::vector(5, head)}));
    };
    EXPECT_EQ(against_negative(2e6).verdict, Verdict::worse);
    EXPECT_EQ(against_negative(2e6).difference, 2e6);
    EXPECT_EQ(against_negative(30e3).verdict, std::nullopt);
    EXPECT_GT(against_negative(30e3).least_seen, 163e3);
}

TEST(Checks, AConnectionIsDearerOnlyByWhatItsRequestHasNotSaved) {
    const auto verdict_with = [](double request_ratio) {
        MadeUpRun run{{{Metric::cpu_ns_per_request, request_ratio},
                       {Metric::sustained_cpu_ns_per_request, request_ratio}}};
        for (double ns = 5e3; ServerSamples & side : run.as_usual().samples.servers)
            side.checked = {{Metric::cpu_ns_per_connection, thrice({{std::exchange(ns, 8e3)}})}};
        return run.result("compare", {.checks = parse_checks("timing,connections")}).verdict;
    };
    EXPECT_EQ(verdict_with(1), Verdict::worse);
    EXPECT_EQ(verdict_with(0.5), Verdict::better);
}

/// A head that is 10% cheaper, and holds more memory.
std::string text_of_trade(const std::vector<std::string>& ignored) {
    MadeUpRun run{{{Metric::cpu_ns_per_request, 0.9}, {Metric::sustained_cpu_ns_per_request, 0.9}}};
    for (double bytes = 5e6; ServerSamples & side : run.as_usual().samples.servers) {
        side.checked = {{Metric::resident_bytes, thrice({{std::exchange(bytes, 50e6)}})},
                        {Metric::stall_us, {{{100}}}},
                        {Metric::cpu_ns_per_connection, {{.unavailable = "it refused"}}}};
        side.age = Age{412'345, 7};
    }
    return render_text(run.result("compare", {.checks = parse_checks("timing,memory,connections,stalls"),
                                              .ignored = parse_ignored(ignored)}));
}

TEST(Checks, TheDecisionShowsBothSidesOfATradeAndHowToSettleIt) {
    const std::string text = text_of_trade({});
    EXPECT_THAT(text, HasSubstr("Decision: memory 5.0 MB → 50.0 MB (+45.0 MB), CPU/request "));
    EXPECT_THAT(text, HasSubstr("mixed. Revert, or accept the trade with --ignore memory"));
    EXPECT_THAT(text,
                HasSubstr("Nothing found in stalls. It would have seen a stall of 4.00 ms each second.\n"));
    EXPECT_THAT(text, HasSubstr("Not checked: connections (it refused).\n"));
}

TEST(Checks, WhatIsIgnoredIsShownAndKeepNamesItsScope) {
    const std::string text = text_of_trade({"memory"});
    EXPECT_THAT(text, HasSubstr("worse, ignored"));
    EXPECT_THAT(text,
                HasSubstr("better. Keep. That covers CPU, speed and stalls, over a process's first "
                          "410,000 requests; not counts, memory, connections, ageing, clients or scaling."));
}

}  // namespace
}  // namespace layerbench::testing
