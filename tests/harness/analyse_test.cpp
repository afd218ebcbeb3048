#include "harness/analysis/analyse.hpp"

#include <gmock/gmock.h>

#include <random>

#include "harness/analysis/ladder/own_steps.hpp"
#include "harness/config/values.hpp"
#include "harness/model/rungs.hpp"
#include "harness/output/json.hpp"
#include "harness/output/text.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/saved_results.hpp"
#include "tests/support/workspace.hpp"

// Every result that a test has layerbench write is also analysed again: see `Workspace::layerbench`.
namespace layerbench::testing {
namespace {

Truth costing(double ratio) {
    return {{Metric::cpu_ns_per_request, ratio}, {Metric::sustained_cpu_ns_per_request, ratio}};
}

/// A request costs the ceiling 10 µs, and each of the others its ratio times that.
RunSamples ladder_of(const std::map<std::string, double>& ratios,
                     ProtocolKind protocol = ProtocolKind::http1) {
    std::vector<std::pair<std::string, Truth>> servers{{ceiling_name(protocol), {}}};
    for (const auto& [name, ratio] : ratios) servers.emplace_back(name, costing(ratio));
    RunSamples samples = MadeUpRun{servers}.as_usual().samples;
    samples.conditions.protocol = protocol;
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
    EXPECT_THAT(ladder_text(2, 1.5),
                ::testing::ContainsRegex("that style alone .stock. costs (4.9|5.0). µs"));
    for (const double stock : {1.0, 3.0}) {
        EXPECT_THAT(ladder_text(2, stock), HasSubstr("is above the ceiling"));
        EXPECT_THAT(ladder_text(2, stock), ::testing::Not(HasSubstr("that style alone")));
    }
}

TEST(Analyse, AnAppThatMayBeFarCheaperIsNotSaidToBeOnlyWithinFivePercent) {
    RunSamples samples = ladder_of({{"echo", 0.3}, {"preformatted", 0.3}, {"app", 0.97}, {"stock", 2}});
    std::vector<RotationSamples>& own =
        std::ranges::find(samples.servers, "app", &ServerSamples::name)->rotations;
    for (std::size_t i = 0; i < own.size(); ++i) {
        for (double& cpu_ns : own[i].readings.at(Metric::cpu_ns_per_request))
            cpu_ns *= i % 2 == 0 ? 0.95 : 1.05;
    }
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
    MadeUpRun run{{{"beast", {}}, {"app", costing(2)}}};
    run.routes = {{}, {}};
    RotationSamples& ceiling = run.as_usual().samples.servers[0].rotations.back();
    for (std::size_t slice = 0; slice < 40; ++slice) {
        ceiling.readings.at(Metric::requests_per_second).at(slice) /= 50;
        for (Series* series : {&ceiling.readings, &ceiling.routes.at(1)})
            series->at(Metric::latency_p50_us).at(slice) *= 60;
    }
    ceiling.readings.erase(Metric::latency_p99_us);
    const ServerResult app = *run.analysed({.question = Question::layers}).run.server("app");
    for (const Metric metric : {Metric::latency_p50_us, Metric::latency_p99_us, Metric::requests_per_second})
        EXPECT_NEAR(value_of(app.metrics, metric).value(), 10'000, 200) << metric->key;
    EXPECT_NEAR(value_of(app.requests.at(1).metrics, Metric::latency_p50_us).value(), 10'000, 200);
}

TEST(Analyse, AnEffectOfTheOrderOfStartingHidesNoChangeAndFakesNone) {
    const auto compared = [](double truth, unsigned rotations, std::uint64_t seed) {
        MadeUpRun run{costing(truth), seed};
        run.rotate(rotations - 1).rotate(1, 100);
        for (std::size_t side = 0; side < 2; ++side) {
            for (std::size_t i = side; RotationSamples & rotation : run.samples.servers[side].rotations) {
                rotation.place = i++ % 2;
                for (double& cpu_ns : rotation.readings.at(Metric::cpu_ns_per_request))
                    cpu_ns *= rotation.place == 0U ? 1.2 : 1;
            }
        }
        return run.compared();
    };
    EXPECT_EQ(compared(1, 30, 1).verdict, Verdict::same);
    EXPECT_EQ(compared(1.04, 31, 1).verdict, Verdict::worse);
    for (unsigned rotations = 2; rotations < 40; ++rotations) {
        const Interval interval =
            compared(1, rotations, rotations).metrics.at(Metric::cpu_ns_per_request).interval().value();
        EXPECT_TRUE(interval.low < 1 && interval.high > 1) << rotations;
    }
}

TEST(Analyse, LayersAreTheStepsBetweenRungsWithTheirIntervals) {
    const RunSamples samples =
        ladder_of({{"echo", 0.7}, {"preformatted", 0.7003}, {"app", 1.5}, {"stock", 2}});
    const std::vector<Layer> layers = analyse(samples, {.question = Question::layers}).run.layers;
    const std::vector<std::pair<std::string, double>> truth{
        {"kernel + Asio", 7000}, {"parser", 3}, {"serializer", 2997}, {"app", 5000}};
    ASSERT_EQ(layers.size(), truth.size());
    for (std::size_t i = 0; i < truth.size(); ++i) {
        EXPECT_EQ(layers[i].name, truth[i].first);
        EXPECT_LT(layers[i].low_ns.value(), truth[i].second);
        EXPECT_GT(layers[i].high_ns.value(), truth[i].second);
        EXPECT_LT(*layers[i].high_ns - *layers[i].low_ns, 400);
        EXPECT_EQ(layers[i].resolved, truth[i].first != "parser");
    }
}

TEST(Analyse, AStepInMemoryIsInDoubtByWhatEqualProcessesDifferAndACountIsNot) {
    auto run = MadeUpRun{costing(1)}.as_usual().analysed().run;
    for (std::size_t i = 0; i < 2; ++i) {
        const auto more = static_cast<double>(i);
        run.servers.at(i).metrics[Metric::resident_bytes] = {.value = 9e6 + more * 2e5};
        run.servers.at(i).metrics[Metric::allocations_per_request] = {.value = 3 + more};
    }
    const Figures step = figures_of_step(run, {.name = "head", .below = "base"});
    EXPECT_EQ(step.at(Metric::resident_bytes).value, 2e5);
    EXPECT_LT(step.at(Metric::resident_bytes).low.value(), 0);
    EXPECT_EQ(step.at(Metric::allocations_per_request).low, 1);
}

TEST(Analyse, TheDecisionNamesEachUnsettledProfile) {
    Result result{.command = "compare"};
    for (const auto& [profile, ratio] :
         std::map<std::string, double>{{"a", 1.02}, {"b", 0.8}, {"c", 1.02}, {"d", 1}}) {
        MadeUpRun run{costing(ratio)};
        run.as_usual().samples.profile = profile;
        add_analysis(result, run.analysed());
    }
    EXPECT_THAT(summarize_comparison(result).decision,
                ::testing::EndsWith("better. Keep. Not settled, and so possibly worse: profiles a, c."));
}

TEST(Analyse, WithTheMainTimingsIgnoredTheDecisionDoesNotAskForMoreTime) {
    MadeUpRun run{costing(1)};
    const Summary summary = summarize_comparison(
        run.as_usual().result("compare", {.ignored = parse_ignored({"cpu,throughput,latency"})}));
    EXPECT_EQ(summary.metric, "none settled it.");
    EXPECT_THAT(summary.decision, ::testing::EndsWith("name another timing with --decide-by."));
}

TEST(Analyse, ACalibrationFindsThePlantedCostOnlyIfThePairsShowIt) {
    if (sanitized) GTEST_SKIP() << "its thousands of simulations take minutes without optimization";
    const auto calibrated = [](double planted) {
        MadeUpRun run{{{"base", {}}, {"equal", {}}, {"planted", costing(planted)}}};
        run.noise = {.process = 0.007, .reading = 0.003};
        return run.rotate(100).analysed({.question = Question::calibration}).calibration.value();
    };
    const Calibration sound = calibrated(1.04);
    EXPECT_GT(sound.planted_found_share, 0.99);
    EXPECT_EQ(sound.false_verdict_share, 0);
    EXPECT_NEAR(sound.pair_deviation, 0.01, 0.005);
    EXPECT_EQ(calibrated(1).planted_found_share, 0);
}

TEST(Analyse, AFigureOrVerdictThatItsSamplesDoNotGiveIsNoticed) {
    Result saved = MadeUpRun{costing(1.05)}.as_usual().result("compare");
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
