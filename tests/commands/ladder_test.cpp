#include <gmock/gmock.h>

#include <boost/json/parse.hpp>

#include "harness/analysis/ladder/turns.hpp"
#include "harness/model/rungs.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/saved_results.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

const std::string briefly = " --duration 50ms --repeats 1 --connections 8";
const std::string once_under_wrk = " --duration 1s --repeats 1 --connections 8 --generator wrk";

void expect_whole_ladder(const Outcome& outcome) {
    ASSERT_EQ(outcome.exit, 0) << outcome;
    for (const Rung& row : rungs(ProtocolKind::http1, false)) {
        const std::string& rung = row.name;
        EXPECT_GT(outcome.figure(Metric::cpu_ns_per_request, rung).value, 0) << rung;
        EXPECT_GT(outcome.server(rung).turns.at(0).requests, 0) << rung;
        const auto [slowest, fastest] = std::ranges::minmax(outcome.server(rung).turns, {}, rate_of);
        const auto rate =
            value_of(with_every_turn(outcome.result.runs[0], rung).metrics, Metric::requests_per_second);
        EXPECT_TRUE(rate >= rate_of(slowest) && rate <= rate_of(fastest)) << rung;
        // A busy host may cost the rate, but only by contaminating every turn, and never silently.
        const bool withheld = clean_turns(outcome.server(rung).turns).empty();
        EXPECT_NE(outcome.figure(Metric::requests_per_second, rung).value.has_value(), withheld) << rung;
        EXPECT_TRUE(!withheld || !problem(outcome.result, ProblemCode::contaminated).empty()) << rung;
        if (row.role == RungRole::ceiling) continue;
        const Ratio cpu = outcome.contrast(Metric::cpu_ns_per_request, rung).paired.value();
        EXPECT_TRUE(cpu.interval && cpu.interval->low < cpu.value && cpu.value < cpu.interval->high) << rung;
    }
    EXPECT_THAT(outcome.out, HasSubstr("kernel + Asio █"));
}

TEST(Ladder, MeasuresTheBundledServersAndItsResultRendersAgain) {
    const Workspace workspace;
    const Outcome outcome = workspace.layerbench("ladder --profile post-order" + once_under_wrk);
    expect_whole_ladder(outcome);
    EXPECT_EQ(workspace.shell("layerbench report ../result.json").out, outcome.out);
    EXPECT_TRUE(fs::is_empty(workspace.root() / "tmp"));
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex("real clients +app +beast\n.*wait for 100 Continue +[0-9]"));

    const auto json = boost::json::parse(outcome.json);
    EXPECT_EQ(json.at_pointer("/format"), 1);
    EXPECT_EQ(json.at_pointer("/command"), "ladder");
    EXPECT_EQ(json.at_pointer("/valid"), true);
    EXPECT_EQ(json.at_pointer("/runs/0/profile"), "post-order");
    EXPECT_EQ(json.at_pointer("/runs/0/servers/0/name"), "echo");
    EXPECT_EQ(json.at_pointer("/runs/0/comparisons/0/base"), "beast");
    EXPECT_EQ(json.at_pointer("/runs/0/comparisons/0/metrics/cpu_ns_per_request/method"), "pairs");
    EXPECT_EQ(json.at_pointer("/runs/0/layers/1/name"), "parser");
    for (const char* key : {"cpu_ns", "low_ns", "high_ns", "resolved"})
        EXPECT_TRUE(json.at_pointer("/runs/0/layers/1").as_object().contains(key)) << key;
    EXPECT_TRUE(json.at_pointer("/toolchain/compiler").is_string());
    if (!sanitized) {
        EXPECT_EQ(json.at_pointer("/runs/0/servers/0/metrics/allocations_per_request/value"), 0);
    }
}

TEST(Ladder, QuickGivesTheLayersWithoutTurns) {
    const Workspace workspace;
    const Outcome outcome = workspace.layerbench("ladder --quick" + briefly);
    ASSERT_EQ(outcome.exit, 0) << outcome;
    const layerbench::Run& run = outcome.result.runs.at(0);
    EXPECT_EQ(run.layers.size(), 4U);
    for (const ServerResult& server : run.servers) {
        EXPECT_TRUE(server.turns.empty());
        EXPECT_EQ(server.metrics.at(Metric::requests_per_second).method, Method::pairs);
        ASSERT_GE(server.rotations.size(), 4U);
        for (std::size_t i = 1; i < server.rotations.size(); i += 2) {
            EXPECT_EQ(server.rotations[i - 1].place.value() + server.rotations[i].place.value(),
                      run.servers.size() - 1)
                << "every second rotation starts the servers in reverse";
        }
    }
    EXPECT_EQ(run.comparison("echo")->rotations.value(), run.server("app")->rotations.size());
    EXPECT_THAT(outcome.out, HasSubstr("no rounds"));
    EXPECT_EQ(workspace.layerbench("ladder --quick --rate 100").exit, 2);
}

TEST(Ladder, WithoutWrkTheBuiltInGeneratorTakesTheTurns) {
    const Outcome outcome = Workspace{}.shell(
        R"x(PATH=$(dirname "$(command -v layerbench)") layerbench sweep --over connections=2 --duration 1s --repeats 1)x");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("took the turns, because wrk is not installed"));
}

TEST(Ladder, RunsOnBeastsOwnExample) {
    const Workspace workspace;
    workspace.write("www/index.html", "Hello, World!");
    const Outcome outcome = workspace.layerbench(
        "ladder" + server_option(specimen("http_server_async 127.0.0.1 {port} www {threads}")) +
        once_under_wrk);
    expect_whole_ladder(outcome);
    EXPECT_GT(outcome.figure(Metric::allocations_per_request).value, 0);
}

TEST(Ladder, RunsOnNginxWithTwoWorkersFromATemplateAlone) {
    const Outcome outcome = Workspace{}.layerbench(
        "ladder --profile " + shell_quote(source_file("tests/data/nginx.toml").string()) + once_under_wrk);
    expect_whole_ladder(outcome);
    EXPECT_GE(outcome.figure(Metric::syscalls_per_request).value, 3);  // All of them its workers'.
}

TEST(Ladder, AServerThatClosesEachConnectionGetsNoLayerCost) {
    const Outcome outcome =
        Workspace{}.layerbench("ladder" + server_option(specimen("faulty close-every=1")) + briefly);
    EXPECT_THAT(problem(outcome.result, ProblemCode::closes_connections),
                HasSubstr("1.0 requests per connection"))
        << outcome;
    EXPECT_EQ(outcome.result.runs.at(0).layers.size(), 3);
}

TEST(Ladder, MeasuresARunningServerThatMostlyWaitsAndLeavesItRunning) {
    const RunningServer server{specimen("faulty slow-every=1 slow-ms=20")};
    const Outcome outcome = Workspace{}.layerbench(
        "ladder --url http://localhost:" + std::to_string(server.endpoint.port) + "/x" + briefly);
    EXPECT_GT(outcome.figure(Metric::cpu_ns_per_request).value, 0);
    EXPECT_EQ(outcome.result.runs[0].conditions.path, "/x");
    EXPECT_THAT(outcome.figure(Metric::allocations_per_request).unavailable, HasSubstr("--server"));
    EXPECT_THAT(problem(outcome.result, ProblemCode::mostly_waiting), HasSubstr("% of its time waiting"));
    EXPECT_EQ(ask(server.endpoint, get("/")).status, 200);
}

// Each request burns a millisecond by the server's own clock, of which that kernel shows three quarters.
TEST(Interrupts, ThatTheKernelAccountsApartAreInTurnsAndPairs) {
    if (sanitized) GTEST_SKIP() << "nothing can be preloaded before the sanitizer";
    Workspace workspace;
    workspace.environment["LD_PRELOAD"] = built_file("specimens/libkernel_apart.so");
    workspace.write("layerbench.toml", "[load]\nconnections = 2\nduration = 2\n");
    const std::string server = specimen("costly cpu-us=1000");
    const Outcome turns =
        workspace.layerbench("sweep --over connections=2 --repeats 1" + server_option(server));
    const Turn& turn = turns.server().turns.at(0);
    EXPECT_GT(turn.server_cpu_ns.value() / static_cast<double>(turn.requests), 0.9e6) << turns;
    const Outcome pairs =
        workspace.layerbench("compare --checks timing --margin 50% --max-time 20s" +
                             server_option(server, "--base") + server_option(server, "--head"));
    EXPECT_GT(pairs.figure(Metric::cpu_ns_per_request, "head").value, 0.9e6) << pairs;
    EXPECT_THAT(pairs.out, HasSubstr("charges network interrupts to no process"));
}

TEST(Ladder, EveryShippedProfileFitsTheBundledApplication) {
    std::string command = "doctor";
    std::ptrdiff_t shipped = 0;
    for (const auto& entry : fs::directory_iterator{source_file("profiles")}) {
        if (entry.path().extension() != ".toml") continue;
        command += " --profile " + entry.path().stem().string();
        ++shipped;
    }
    const Outcome outcome = Workspace{}.layerbench(command);
    EXPECT_EQ(std::ranges::count(outcome.result.findings, "reply", &Finding::topic), shipped);
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("status 200, 262144 bytes"));
}

TEST(Ladder, BadUsageGivesTwoBeforeAnythingIsMeasured) {
    const Workspace workspace;
    const std::vector<std::pair<std::string, std::string>> cases{
        {"PATH=$(dirname \"$(command -v layerbench)\") layerbench ladder --generator wrk",
         "apt-get install wrk"},
        {"layerbench ladder --json absent/result.json", "Create the folder"},
        {"layerbench ladder --repeats 0", "--repeats must be"},
        {"layerbench ladder --no-such-option", "--no-such-option"},
        {"layerbench compare --base x", "--base and --head go together"},
        {"layerbench compare --base x --head x --margin 0.5", "with its % sign"},
        {"layerbench compare", "nothing to compare"}};
    for (const auto& [command, message] : cases) {
        const Outcome outcome = workspace.shell(command);
        EXPECT_EQ(outcome.exit, 2) << command;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
}

TEST(Ladder, TheControlsWriteALargeReplyInOneSyscall) {
    const Workspace workspace;
    workspace.write("reply", "HTTP/1.1 200 OK\r\nContent-Length: 200000\r\n\r\n" + std::string(200'000, 'x'));
    for (const std::string kind : {"echo", "preformatted"}) {
        const Outcome outcome =
            workspace.layerbench("count" + server_option(bundled(kind + " --reply reply")));
        // As many as for a small reply. In pieces of 64 KiB, it would be 11.
        EXPECT_NEAR(outcome.figure(Metric::syscalls_per_request).value.value(), 5, 0.5) << kind << outcome;
    }
}

}  // namespace
}  // namespace layerbench::testing
