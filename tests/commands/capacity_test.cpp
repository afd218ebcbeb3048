#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

/// On a busy host most steps miss, so there must be time for many. On a quiet one, the search ends early.
const std::string brief_search = "capacity --duration 50ms --repeats 1 --max-time 9s --connections 4 ";

TEST(Capacity, FindsARateBelowWhatTheServiceTimeAllowsAndReportsIt) {
    const Workspace workspace;
    const Outcome outcome =
        workspace.layerbench(brief_search + "--limit 'p50<2s' --limit 'errors<50%' --html report.html" +
                             server_option(specimen("costly sleep-us=2000")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    // No more than 500 of its sleeps fit in a second. A crowded host stretches them, but not tenfold.
    EXPECT_THAT(outcome.figure(Metric::capacity_per_second).value,
                ::testing::Optional(::testing::AllOf(::testing::Gt(50), ::testing::Lt(650))))
        << outcome;
    EXPECT_GE(outcome.server().search.value().steps.size(), 2);
    EXPECT_GE(outcome.server().search.value().unbroken.at(0).seconds, 3);
    EXPECT_FALSE(outcome.server("beast").search.value().steps.empty());
    EXPECT_EQ(outcome.result.runs[0].conditions.arrivals, Arrivals::poisson);
    EXPECT_THAT(outcome.out, HasSubstr("runs held"));
    EXPECT_THAT(outcome.out, HasSubstr("The ceiling (raw Beast)"));
    EXPECT_THAT(workspace.read("report.html"), HasSubstr("Latency against rate"));
    EXPECT_EQ(workspace.shell("layerbench report ../result.json --format text").out, outcome.out);
}

TEST(Capacity, RefusalsCountAsErrorsAndNoRateHoldsThem) {
    // A brief step on a busy host has too few replies for their share to be near the server's.
    const Outcome outcome = Workspace{}.layerbench(
        "capacity --duration 1s --repeats 2 --max-time 12s --connections 4 --limit 'errors<1%'" +
        server_option(bundled("app --error-rate 0.5")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_FALSE(outcome.figure(Metric::capacity_per_second).value);
    EXPECT_NEAR(outcome.server().search.value().steps.at(0).failed_share, 0.5, 0.2);
}

TEST(Capacity, AStepWaitsUntilTheServerHasRecovered) {
    // Its examination is too short to open the breaker, and the full load of its warm-up is not.
    const Workspace workspace;
    workspace.write("layerbench.toml", "server.warmup = '1s'");
    const Outcome outcome = workspace.layerbench(
        "capacity --duration 200ms --repeats 1 --max-time 12s --connections 4 --limit 'errors<1%'" +
        server_option(specimen("faulty slow-every=1 slow-ms=2 breaker-at=400 breaker-ms=2500")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    const Search& search = outcome.server().search.value();
    EXPECT_EQ(search.steps.at(0).failed_share, 0) << outcome;
}

double highest_rate_held(const ServerResult& side) {
    double highest = 0;
    for (const CurvePoint& point : side.capacity.value().curve)
        highest = point.holds ? std::max(highest, point.rate_per_second) : highest;
    return highest;
}

TEST(Capacity, WithABaseTheSidesShareEveryRateAndAFarSlowerHeadHoldsFarLess) {
    const Outcome outcome = Workspace{}.layerbench(
        "capacity --duration 500ms --repeats 2 --max-time 30s --connections 4 --limit 'p50<400ms'"
        " --limit 'errors<50%'" +
        server_option(specimen("costly sleep-us=4000"), "--base") +
        server_option(specimen("costly sleep-us=32000")));
    const auto& was = outcome.server("base").search.value().steps;
    const auto& is = outcome.server("head").search.value().steps;
    EXPECT_TRUE(std::ranges::equal(was, is, {}, &Step::rate_per_second, &Step::rate_per_second));
    EXPECT_GT(highest_rate_held(outcome.server("base")), 60) << outcome;
    EXPECT_LT(highest_rate_held(outcome.server("head")), 50) << outcome;
    // Misses beside other work are put down to the host, and prove nothing.
    const auto is_spoiled = [](const Step& step) { return !step.contaminated.empty(); };
    EXPECT_THAT(outcome.result.verdict,
                ::testing::AnyOf(Verdict::worse, std::ranges::any_of(is, is_spoiled) ? Verdict::inconclusive
                                                                                     : Verdict::worse))
        << outcome;
}

TEST(Capacity, WithABaseAHeadThatServesFarFewerConnectionsIsWorse) {
    const Outcome outcome = Workspace{}.layerbench(
        "capacity --duration 200ms --repeats 2 --max-time 3s --limit 'p50<1s'" +
        server_option(specimen("faulty"), "--base") + server_option(specimen("faulty pool=8")));
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_EQ(outcome.result.runs.at(0).comparisons.at(0).decided_by, Metric::connections_held);
    EXPECT_THAT(outcome.out, ::testing::ContainsRegex("Decision: [^\n]*connections served at once"));
}

TEST(Capacity, BadInputNamesTheRemedy) {
    const Workspace workspace;
    for (const auto& [arguments, remedy] : {std::pair{"", "--limit 'p99<10ms'"},
                                            {"--limit p99", "quotes"},
                                            {"--limit 'p99<10'", "needs a unit"},
                                            {"--limit 'p99<1s' --rate 5000", "Leave out --rate"},
                                            {"--limit 'p99<1s' --pipeline 2", "--pipeline 1"},
                                            {"--limit 'p99<1s' --generator wrk", "Leave out --generator"},
                                            {"--limit 'p99<1s' --arrivals often", "even or poisson"}}) {
        const Outcome outcome = workspace.layerbench(std::string{"capacity "} + arguments);
        EXPECT_EQ(outcome.exit, 2) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(remedy));
    }
}

TEST(Compare, AFixedRateAppliesToLatencyAndSaysSo) {
    const std::string server = specimen("costly sleep-us=1000");
    const Outcome outcome =
        Workspace{}.layerbench("compare --checks timing --max-time 3s --rate 40 --connections 256" +
                               server_option(server, "--base") + server_option(server, "--head"));
    ASSERT_TRUE(outcome.result.valid) << outcome;
    const Figure& median = outcome.figure(Metric::latency_p50_us, "base");
    EXPECT_EQ(median.latency_kind, LatencyKind::from_due);
    // At full load, each of the 256 connections would wait for all the others.
    EXPECT_LT(median.value.value(), 256'000);
    EXPECT_THAT(outcome.out, HasSubstr("The offered rate applies to p50 and p99"));
}

}  // namespace
}  // namespace layerbench::testing
