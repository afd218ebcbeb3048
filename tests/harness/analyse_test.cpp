#include "harness/analysis/analyse.hpp"

#include <gmock/gmock.h>

#include <random>

#include "harness/model/rungs.hpp"
#include "harness/output/json.hpp"
#include "harness/output/text.hpp"
#include "tests/support/saved_results.hpp"
#include "tests/support/workspace.hpp"

// Every result that a test has layerbench write is also analysed again: see `Workspace::layerbench`.
namespace layerbench::testing {
namespace {

/// Twenty pairs in which a request costs base 10 µs, and head `ratio` times that, give or take 1%.
ComparisonSamples pairs_of(const std::string& base, const std::string& head, double ratio) {
    std::mt19937_64 random{head.size()};
    std::normal_distribution<double> noise{1, 0.01};
    ComparisonSamples samples{base, head, PairPlan{}, 100, 0.5};
    for (int i = 0; i < 20; ++i) {
        samples.pairs.push_back(
            {.slices = {{Side::base, 1000, 2e7, 1e7}, {Side::head, 1000, 2e7, 1e7 * ratio * noise(random)}}});
    }
    return samples;
}

RunSamples ladder_of(const std::map<std::string, double>& ratios,
                     ProtocolKind protocol = ProtocolKind::http1) {
    RunSamples samples{.conditions = {.protocol = protocol}};
    for (const Rung& rung : rungs(protocol, false)) {
        samples.servers.push_back({rung.name});
        if (ratios.contains(rung.name))
            samples.comparisons.push_back(pairs_of(ceiling_name(protocol), rung.name, ratios.at(rung.name)));
    }
    return samples;
}

std::string ladder_text(double app, double stock) {
    Result result{.command = "ladder"};
    add_analysis(result,
                 analyse(ladder_of({{"echo", 0.3}, {"preformatted", 0.3}, {"app", app}, {"stock", stock}}),
                         {.question = Question::layers}));
    return render_text(result);
}

TEST(Analyse, ACeilingThatStockBeatsIsNotedAndACheaperAppIsNotCalledClose) {
    EXPECT_THAT(ladder_text(1.02, 0.5), HasSubstr("beast is no ceiling for this load"));
    EXPECT_THAT(ladder_text(1.02, 0.5), HasSubstr("but that is no ceiling here: stock costs 0.50 times it."));
    EXPECT_THAT(ladder_text(1.02, 1), ::testing::Not(HasSubstr("no ceiling")));
    EXPECT_THAT(ladder_text(1.02, 1), HasSubstr("app is within 5% of raw Beast: "));
    EXPECT_THAT(ladder_text(0.9, 1), HasSubstr("app is cheaper than raw Beast"));
}

TEST(Analyse, TheStyleOfBeastsExamplesIsBlamedOnlyWhereItProvablyCostsAndCouldFitInApp) {
    EXPECT_THAT(ladder_text(2, 1.5), HasSubstr("that style alone (stock) costs 4.96 µs."));
    for (const double stock : {1.005, 3.0}) {
        EXPECT_THAT(ladder_text(2, stock), HasSubstr("is above the ceiling"));
        EXPECT_THAT(ladder_text(2, stock), ::testing::Not(HasSubstr("that style alone")));
    }
}

TEST(Analyse, AnAppThatMayBeFarCheaperIsNotSaidToBeOnlyWithinFivePercent) {
    RunSamples samples = ladder_of({{"echo", 0.3}, {"preformatted", 0.3}, {"app", 0.97}, {"stock", 2}});
    std::vector<Pair>& pairs = std::ranges::find(samples.comparisons, "app", &ComparisonSamples::head)->pairs;
    for (std::size_t i = 0; i < pairs.size(); ++i)
        pairs[i].slices.back().cpu_ns.value() *= i % 2 == 0 ? 0.95 : 1.05;
    Result result{.command = "ladder"};
    add_analysis(result, analyse(samples, {.question = Question::layers}));
    EXPECT_THAT(render_text(result), HasSubstr("app is within 5% of raw Beast, or cheaper: "));
}

TEST(Analyse, AGrpcServerIsHeldAgainstRawNghttp2) {
    Result result{.command = "ladder"};
    add_analysis(result, analyse(ladder_of({{"echo", 0.5}, {"app", 3}}, ProtocolKind::grpc),
                                 {.question = Question::layers}));
    EXPECT_THAT(render_text(result), HasSubstr("times raw nghttp2"));
}

TEST(Analyse, ARungThatWaitsKeepsItsOwnLatencyAndRateHoweverTheHostMovesTheCeilings) {
    RunSamples samples = ladder_of({{"app", 2}});
    samples.conditions.requests = {{.name = "a", .share = 0.5}, {.name = "b", .share = 0.5}};
    std::vector<Pair>& pairs = samples.comparisons.at(0).pairs;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        const bool is_starved = i % 5 < 2;
        pairs[i].slices.front().wall_ns *= is_starved ? 50 : 1;
        pairs[i].base.p50_us = is_starved ? 4000 : 60;
        pairs[i].head.p50_us = 10'000;
        pairs[i].head.p99_us = 12'000;  // The ceiling has none.
        for (PairSide* side : {&pairs[i].base, &pairs[i].head})
            side->routes.assign(2, RouteReading{.readings = {{Metric::latency_p50_us, *side->p50_us}}});
    }
    const ServerResult app = *analyse(samples, {.question = Question::layers}).run.server("app");
    EXPECT_EQ(value_of(app.metrics, Metric::latency_p50_us), 10'000);
    EXPECT_EQ(value_of(app.metrics, Metric::latency_p99_us), 12'000);
    EXPECT_EQ(value_of(app.requests.at(1).metrics, Metric::latency_p50_us), 10'000);
    EXPECT_DOUBLE_EQ(value_of(app.metrics, Metric::requests_per_second).value(), 50'000);
}

TEST(Analyse, AP99FromOnlyTheBusiestPairsIsWithheld) {
    for (const Question question : {Question::layers, Question::verdict}) {
        for (const std::size_t with_p99 : {15U, 16U}) {
            RunSamples samples = ladder_of({{"app", 2}});
            samples.conditions.requests = {{.name = "a", .share = 0.5}, {.name = "b", .share = 0.5}};
            std::vector<Pair>& pairs = samples.comparisons.at(0).pairs;
            const PairSide busy{.p99_us = 900, .routes = {2, {.readings = {{Metric::latency_p99_us, 900}}}}};
            for (Pair& pair : pairs) pair.base = busy;
            for (Pair& pair : std::span{pairs}.first(with_p99)) pair.head = busy;
            const layerbench::Run run = analyse(samples, {.question = question}).run;
            const auto has_p99 = [](const auto& of) {
                return value_of(of.metrics, Metric::latency_p99_us).has_value();
            };
            EXPECT_TRUE(has_p99(*run.server("beast")) && has_p99(run.server("beast")->requests.at(0)));
            EXPECT_EQ(has_p99(*run.server("app")), with_p99 == 16);
            EXPECT_EQ(has_p99(run.server("app")->requests.at(0)), with_p99 == 16);
        }
    }
}

TEST(Analyse, AChangeThatTheGeneratorsLimitMuffledIsExplained) {
    const auto text = [](double in_slices) {
        ComparisonSamples samples = pairs_of("base", "head", in_slices);
        for (Pair& pair : samples.pairs) {
            for (Slice& slice : pair.slices) slice.client_bound = true;
            pair.volleys = {
                {.side = Side::base, .requests = 200, .cpu_ns = 2e6, .runs_cpu_ns = {{1e6, 1e6}}},
                {.side = Side::head, .requests = 200, .cpu_ns = 2.3e6, .runs_cpu_ns = {{1.15e6, 1.15e6}}}};
        }
        Result result{.command = "compare"};
        add_analysis(result, analyse({.servers = {{"base"}, {"head"}}, .comparisons = {samples}},
                                     {.question = Question::verdict}));
        return render_text(result);
    };
    EXPECT_THAT(text(1.04),
                ::testing::ContainsRegex("The generator was the limit.*expect .15.0%.*worse. Revert"));
    EXPECT_THAT(text(1), HasSubstr("but the generator was its limit. Neither keep nor revert yet"));
}

TEST(Analyse, LayersAreTheStepsBetweenRungsWithTheirIntervals) {
    const RunSamples samples =
        ladder_of({{"echo", 0.7}, {"preformatted", 0.702}, {"app", 1.5}, {"stock", 2}});
    const std::vector<Layer> layers = analyse(samples, {.question = Question::layers}).run.layers;
    const std::vector<std::pair<std::string, double>> truth{
        {"kernel + Asio", 7000}, {"parser", 20}, {"serializer", 2980}, {"app", 5000}};
    ASSERT_EQ(layers.size(), truth.size());
    for (std::size_t i = 0; i < truth.size(); ++i) {
        EXPECT_EQ(layers[i].name, truth[i].first);
        EXPECT_LT(layers[i].low_ns.value(), truth[i].second);
        EXPECT_GT(layers[i].high_ns.value(), truth[i].second);
        EXPECT_LT(*layers[i].high_ns - *layers[i].low_ns, 400);
        EXPECT_EQ(layers[i].resolved, truth[i].first != "parser");
    }
}

TEST(Analyse, TheSameSamplesGiveAnotherVerdictUnderAnotherRule) {
    const RunSamples samples{.servers = {{"base"}, {"head"}},
                             .comparisons = {pairs_of("base", "head", 1.05)}};
    EXPECT_EQ(analyse(samples, {.question = Question::verdict}).verdict, Verdict::worse);
    EXPECT_EQ(analyse(samples, {.question = Question::verdict, .cpu_margin = 0.1}).verdict, Verdict::same);
    EXPECT_FALSE(analyse(samples, {}).verdict);
}

TEST(Analyse, TheDecisionGivesTheSizeOfASmallChangeAndNamesEachUnsettledProfile) {
    const auto decision = [](const std::map<std::string, double>& ratios) {
        Result result{.command = "compare"};
        for (const auto& [profile, ratio] : ratios) {
            add_analysis(result, analyse({.profile = profile,
                                          .servers = {{"base"}, {"head"}},
                                          .comparisons = {pairs_of("base", "head", ratio)}},
                                         {.question = Question::verdict, .cpu_margin = 0.05}));
        }
        return summarize_comparison(result).decision;
    };
    EXPECT_THAT(decision({{"a", 1}}), HasSubstr("same. It did not help"));
    EXPECT_THAT(
        decision({{"a", 0.97}}),
        ::testing::ContainsRegex("certainly cheaper, by about [23][.0-9]*%, but within the margin of 5%"));
    EXPECT_THAT(decision({{"a", 1.03}}), HasSubstr("certainly dearer"));
    EXPECT_THAT(decision({{"a", 1.045}, {"b", 0.8}, {"c", 1.045}, {"d", 1}}),
                ::testing::EndsWith("better. Keep. Not settled, and so possibly worse: profiles a, c."));
}

TEST(Analyse, ACalibrationFindsThePlantedCostOnlyIfThePairsShowIt) {
    if (sanitized) GTEST_SKIP() << "its thousands of simulations take minutes without optimization";
    const auto calibrated = [](double planted) {
        const RunSamples samples{
            .servers = {{"base"}, {"equal"}, {"planted"}},
            .comparisons = {pairs_of("base", "equal", 1), pairs_of("base", "planted", planted)}};
        return analyse(samples, {.question = Question::calibration}).calibration.value();
    };
    const Calibration sound = calibrated(1.04);
    EXPECT_GT(sound.planted_found_share, 0.99);
    EXPECT_EQ(sound.false_verdict_share, 0);
    EXPECT_NEAR(sound.pair_deviation, 0.01, 0.005);
    EXPECT_EQ(calibrated(1).planted_found_share, 0);
}

TEST(Analyse, AFigureOrVerdictThatItsSamplesDoNotGiveIsNoticed) {
    Result saved;
    add_analysis(saved,
                 analyse({.servers = {{"base"}, {"head"}}, .comparisons = {pairs_of("base", "head", 1.05)}},
                         {.question = Question::verdict}));
    const auto loss = [&] { return first_loss(to_json(saved), to_json(analysed_again(saved))); };
    EXPECT_EQ(loss(), "");
    saved.runs[0].servers[1].metrics.at(Metric::cpu_ns_per_request).value = 1;
    EXPECT_THAT(loss(), HasSubstr("cpu_ns_per_request.value was 1 "));
    saved.verdict = Verdict::better;
    EXPECT_THAT(loss(), HasSubstr(".verdict was \"better\""));
}

TEST(Layers, AnIncludeThatPointsUpFailsTheBuild) {
    const auto complaint = [](const std::string& file, const std::string& include) {
        const Workspace tree;
        for (const char* header : {"base/a.hpp", "harness/system/a.hpp", "harness/measure/a.hpp"})
            tree.write(header, "");
        tree.write(file, "#include " + include + "\n");
        const Outcome outcome = tree.shell("cmake -DROOT=\"$PWD\" -P " +
                                           shell_quote(source_file("cmake/check_layers.cmake").string()));
        return outcome.exit == 0 ? "" : outcome.err;
    };
    EXPECT_EQ(complaint("harness/load/b.cpp", "\"harness/system/a.hpp\""), "");
    for (const char* upwards :
         {"\"harness/measure/a.hpp\"", "<harness/measure/a.hpp>", "\"../measure/a.hpp\""})
        EXPECT_THAT(complaint("harness/load/b.cpp", upwards),
                    HasSubstr("load/b.cpp includes harness/measure/a.hpp"));
    EXPECT_NE(complaint("harness/analysis/b.cpp", "\"harness/system/a.hpp\""), "");
    EXPECT_NE(complaint("probe/b.cpp", "\"base/a.hpp\""), "");
    EXPECT_THAT(complaint("harness/b.cpp", "<vector>"), HasSubstr("in no layer"));
}

}  // namespace
}  // namespace layerbench::testing
