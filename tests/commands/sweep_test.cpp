#include <cmath>

#include "harness/analysis/inside.hpp"
#include "harness/system/cpus.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/saved_results.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

const std::string brief_sweep = "sweep --duration 300ms --repeats 1 ";

/// Five deviations of a share that was drawn `count` times.
double chance(double share, std::uint64_t count) {
    return 5 * std::sqrt(share * (1 - share) / static_cast<double>(count));
}

TEST(Examples, AnExhaustedPoolLooksHealthyToWrkAndNotToTheProbe) {
    const Outcome outcome =
        Workspace{}.layerbench("sweep --profile exhausted-pool --over pool_size=4 --duration 1s");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(outcome.result.runs[0].conditions.generator, GeneratorKind::wrk);
    for (const Turn& turn : outcome.server().turns) {
        EXPECT_EQ(turn.errors.status, 0U);
        const probe::Snapshot& inside = *turn.inside.value().own();
        EXPECT_NEAR(static_cast<double>(inside.count()), static_cast<double>(turn.requests), 64);
        EXPECT_LE(static_cast<double>(inside.successes()), 4 * (turn.wall_ns / 10e6) + 64);
    }
    const Inside& inside = outcome.server().inside.value();
    EXPECT_GT(inside.own()->share(probe::Outcome::fallback), 0.5);
    EXPECT_EQ(inside.own()->causes.at("pool-exhausted").counts.fallback, inside.own()->fallbacks());
    EXPECT_EQ(upstream_share(*inside.own()), 0);
    EXPECT_THAT(problem(outcome.result, ProblemCode::hidden_trouble), HasSubstr("replies do not show"));
    EXPECT_THAT(outcome.out, HasSubstr("note source = cache"));
}

TEST(Examples, AChainServesStaleDataAtTheRateThatItsUpstreamFails) {
    const Outcome outcome =
        Workspace{}.layerbench(brief_sweep + "--profile stale-chain --over error_rate=0.3");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    const Inside& inside = outcome.server().inside.value();
    const probe::Snapshot& front = *inside.own();
    const probe::Snapshot& upstream = inside.probes.at(1).snapshot;
    EXPECT_NEAR(*front.share(probe::Outcome::fallback), 0.3, chance(0.3, front.count()));
    EXPECT_EQ(front.fallbacks(), upstream.failures());
    EXPECT_EQ(upstream_share(front), 1);
    EXPECT_THAT(outcome.out, HasSubstr("Inside its dependency upstream"));
}

TEST(Examples, TheRunnerReportsWhatItsCacheDid) {
    const Outcome outcome = Workspace{}.shell(shell_quote(built_file("examples/runner").string()));
    EXPECT_THAT(outcome.out, HasSubstr("cause std::out_of_range: 1000 failed")) << outcome;
}

TEST(Sweep, ExpectedFailuresAreValidAndNeverGoodput) {
    const Workspace workspace;
    const Outcome outcome =
        workspace.layerbench(brief_sweep + "--profile failure-curve --over error_rate=0,0.5,1");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    for (const auto& run : outcome.result.runs) {
        const ServerResult& app = run.servers.at(0);
        const double injected = std::stod(run.point.at(0).value);
        EXPECT_NEAR(app.failed_share.value(), injected, chance(injected, app.inside.value().own()->count()));
        EXPECT_EQ(app.failed_share, app.inside->own()->share(probe::Outcome::failure));
        EXPECT_EQ(app.turns[0].latency_p50_us.has_value(), injected < 1);
        const Figures figures = with_every_turn(run, "app").metrics;
        const double rate = value_of(figures, Metric::requests_per_second).value();
        EXPECT_NEAR(value_of(figures, Metric::goodput_per_second).value(), rate * (1 - injected), rate * 0.1);
    }
    EXPECT_EQ(workspace.shell("layerbench report ../result.json").out, outcome.out);

    const Outcome undeclared =
        workspace.layerbench(brief_sweep + server_option(bundled("app --error-rate {e}")) + "--over e=0.5");
    EXPECT_EQ(undeclared.exit, 3);
    EXPECT_THAT(undeclared.err, HasSubstr("at e=0.5"));
}

TEST(Sweep, RecoveryIsTimedFromTheClearingOfTheFault) {
    const Workspace workspace;
    // The clock starts once `clear` is seen to have ended, which may be late, and 1.5 s are then allowed.
    workspace.write("layerbench.toml", R"(
        server.command = "exec {bundled} app --port {port} --error-rate 1 --faults-while {dir}/fault"
        expect.failures = [500]
        load = { connections = 4, duration = "2s", repeats = 1, rate = 2000 }
        fault = { start = "touch {dir}/fault", clear = "(sleep 0.8; rm {dir}/fault) &" })");
    const Outcome outcome = workspace.layerbench("sweep");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_GT(outcome.figure(Metric::recovery_ms).value, 200) << outcome;

    // The sleep holds the fault until a request meets it, which ends the run.
    workspace.write("layerbench.toml", R"(
        server.command = "exec {bundled} app --port {port} --error-rate 1 --faults-while fault"
        fault = { start = "touch fault; sleep 30", clear = "rm fault" })");
    EXPECT_EQ(workspace.layerbench(brief_sweep).exit, 3);
    EXPECT_FALSE(fs::exists(workspace.path() / "fault"));
}

TEST(Sweep, VariesEveryCombinationAndSaysWhenCoresAreTooFew) {
    const Workspace workspace;
    const Outcome outcome = workspace.layerbench(
        "sweep --duration 50ms --repeats 1 --path '/bytes/{n}' --over n=1,2 --over threads=1,3 "
        "--server-cpus " +
        std::to_string(allowed_cpus().front()) +
        server_option("echo {n}-{threads} >> seen; " + bundled("app --threads {threads} --track all")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    ASSERT_EQ(outcome.result.runs.size(), 4U);
    EXPECT_THAT(workspace.read("seen"), ::testing::StartsWith("1-1\n1-1\n1-3\n1-3\n2-1\n2-1\n2-3\n2-3\n"));
    EXPECT_EQ(outcome.result.runs[3].conditions.path, "/bytes/2");
    EXPECT_EQ(outcome.result.runs[3].servers[0].inside.value().tracking.value().reactors.size(), 3U);
    EXPECT_THAT(problem(outcome.result, ProblemCode::oversubscribed), HasSubstr("too few cores"));
}

TEST(Sweep, ShowsTheStallsAndTheImbalanceThatATrackerSaw) {
    const Outcome outcome =
        Workspace{}.layerbench(brief_sweep + "--path /stall/50 --over connections=1" +
                               server_option(bundled("app --threads 2 --track all --test-routes")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_GE(outcome.server().inside.value().tracking.value().stalls.value().longest_ns,
              29e6);  // Less one beat.
    EXPECT_THAT(outcome.out, HasSubstr("Event-loop stalls: "));
    EXPECT_THAT(problem(outcome.result, ProblemCode::imbalance), HasSubstr("2.0 times its share"));
}

TEST(Sweep, APointThatIsTakenFromWrkKeepsAllItsLoadThreads) {
    const Outcome outcome =
        Workspace{}.layerbench("sweep --over duration=1s,50ms --repeats 1 --connections 3 --load-threads 2" +
                               server_option(specimen("costly")));
    ASSERT_EQ(outcome.result.runs.size(), 2U) << outcome;
    for (const auto& run : outcome.result.runs) {
        EXPECT_EQ(run.conditions.generator, GeneratorKind::builtin);
        EXPECT_EQ(run.conditions.load_threads, 2U);
    }
    EXPECT_THAT(outcome.out, Not(HasSubstr("wrk ran")));
}

TEST(Sweep, RefusesWhatItCannotVary) {
    const Workspace workspace;
    for (const auto& [options, complaint] : std::map<std::string, std::string>{
             {"", "nothing to vary"},
             {"--over connections", "NAME=V1,V2"},
             {"--over connections=", "no values"},
             {"--over connections=1,x", "--over connections=1,x"},
             {"--over conections=1", "connections"},
             {"--over rate=100 --server 'shop {rate}'", "change the load as well"},
             {"--over port=1", "layerbench sets"},
             {"--over rate=50,50", "twice"},
             {"--over threads=1,2 --server true", "would change nothing"},
             {"--over rate=100 --over pipeline=2", "pipelined"}}) {
        const Outcome outcome = workspace.shell("layerbench sweep " + options);
        EXPECT_EQ(outcome.exit, 2) << options;
        EXPECT_THAT(outcome.err, HasSubstr(complaint));
    }
}

TEST(Compare, AHeadThatFallsBackMoreIsNoSpeedUp) {
    const Workspace workspace;
    workspace.write("layerbench.toml", R"(
        dependencies.sound.command = "exec {bundled} app --port {port}"
        dependencies.ailing.command = "exec {bundled} app --port {port} --error-rate 0.9"
        request.path = "/upstream")");
    const Outcome outcome = workspace.layerbench(
        "compare --connections 8" + server_option(bundled("app --upstream {sound.port}"), "--base") +
        server_option(bundled("app --upstream {ailing.port}"), "--head"));
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::replies_differ), HasSubstr("failed or fell back"));
}

TEST(Compare, AHeadThatOnlyLaterStartsToFailIsNoSpeedUpEither) {
    const Workspace workspace;
    workspace.write("layerbench.toml", "expect.failures = [500]");
    // Only the first launch, which is examined, is sound.
    const std::string head = "test -e examined && touch fault; touch examined; exec " +
                             bundled("app --error-rate 0.9 --faults-while fault");
    const Outcome outcome = workspace.layerbench(
        "compare --max-time 1s" + server_option(bundled("app"), "--base") + server_option(head, "--head"));
    EXPECT_THAT(problem(outcome.result, ProblemCode::replies_differ), HasSubstr("failed or fell back"))
        << outcome;
}

TEST(Failures, AGateDoesNotPassAServerThatFailsInPlaceOfWorking) {
    const Workspace workspace;
    workspace.write("layerbench.toml", "expect.failures = [500]");
    workspace.write("layerbench-budgets.toml",
                    "format = 1\n[profiles.default.app]\nallocations_per_request = 100");
    const Outcome outcome = workspace.layerbench("gate" + server_option(bundled("app --error-rate 0.5")));
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("failed or fell back"));
}

}  // namespace
}  // namespace layerbench::testing
