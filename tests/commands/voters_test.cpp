// Each timing that votes, and the kinds of server that a comparison must suit, on real servers. The changes
// are too large for a busy host to hide. whole_cost_test.cpp has the checks.

#include <gmock/gmock.h>

#include "harness/system/listeners.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

Outcome timed(const std::string& base, const std::string& head,
              const std::string& options = "--connections 4", const Workspace& workspace = {}) {
    return workspace.layerbench("compare --no-why --checks timing --max-time 120s " + options +
                                server_option(specimen(base), "--base") +
                                server_option(specimen(head), "--head"));
}

/// Takes the vote from every timing but one, so that no other can end the run.
std::string only(Metric metric, std::string options = "--connections 4") {
    for (const Metric other : rotated_metrics()) {
        if (other != metric && other->votes == Votes::always) options += " --ignore " + key_of(other);
    }
    return options;
}

void expect_worse_by(Metric metric, const Outcome& outcome) {
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_EQ(outcome.contrast(metric).verdict, Verdict::worse) << outcome;
}

TEST(Voters, SleepingLongerIsWorseInLatencyAndEveryTimingGetsItsRow) {
    const Outcome outcome = Workspace{}.layerbench(
        "compare --no-why --max-time 120s" + server_option(specimen("costly sleep-us=700"), "--base") +
        server_option(specimen("costly sleep-us=150000"), "--head"));
    expect_worse_by(Metric::unloaded_latency_p50_us, outcome);
    for (const Metric metric : {Metric::cpu_ns_per_request, Metric::sustained_cpu_ns_per_request,
                                Metric::requests_per_second, Metric::latency_p50_us})
        EXPECT_TRUE(outcome.contrast(metric).paired) << metric->key;
    EXPECT_LT(outcome.result.runs.at(0).conditions.connections, 16U);
    EXPECT_THAT(problem(outcome.result, ProblemCode::fewer_connections), HasSubstr("queue for too long"));
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex("Not checked: [^\n]*ageing[^\n]*head was already worse"));
}

TEST(Voters, ACostThatOnlySustainedLoadMeetsIsWorse) {
    const Metric metric = Metric::sustained_cpu_ns_per_request;
    expect_worse_by(metric, timed("costly", "costly batch-every=2000 batch-steps=60000000", only(metric)));
}

TEST(Voters, WaitingOneAfterAnotherIsWorseInRequestsPerSecond) {
    const Metric metric = Metric::requests_per_second;
    expect_worse_by(metric, timed("costly timer-ms=30", "costly sleep-us=30000", only(metric)));
}

TEST(Voters, OneSlowReplyInTwentyIsWorseInP99) {
    const Metric metric = Metric::latency_p99_us;
    // It takes many connections for such a head to give enough replies for several readings.
    expect_worse_by(metric,
                    timed("faulty", "faulty slow-every=20 slow-ms=800", only(metric, "--connections 32")));
}

TEST(Voters, AFewVeryLateRepliesCostWhatTheyWouldInSecondsOfLoad) {
    const Outcome outcome = timed("faulty", "faulty slow-every=20 slow-ms=500", "--connections 16");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    // Sixteen connections that wait 25 ms on average make 640 requests a second.
    EXPECT_LT(outcome.contrast(Metric::requests_per_second).ratio().value(), 0.5) << outcome;
}

TEST(Voters, AHeadThatCannotServeAFixedRateIsWorse) {
    const Outcome outcome = timed("costly", "costly sleep-us=5000", "--connections 4 --rate 1000");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::fell_behind),
                HasSubstr("cannot serve the offered rate"));
}

TEST(Voters, WorkPushedOntoADependencyIsWorse) {
    const Workspace workspace;
    workspace.write("layerbench.toml",
                    "[dependencies.db]\ncommand = '''" + specimen("ailing port={port}") + "'''");
    const Metric metric = Metric::total_cpu_ns_per_request;
    expect_worse_by(metric, timed("ailing ask={db.port}", "ailing ask={db.port} ask-steps=300000",
                                  only(metric), workspace));
}

TEST(Voters, PoolsGetFewerConnectionsAndAVerdict) {
    const Metric metric = Metric::cpu_ns_per_request;
    const Outcome outcome = timed("faulty pool=8", "faulty pool=8 work-us=300", only(metric, ""));
    expect_worse_by(metric, outcome);
    const Conditions& conditions = outcome.result.runs.at(0).conditions;
    EXPECT_EQ(conditions.connections, 4U);
    EXPECT_EQ(conditions.connections_asked, 64U);
    EXPECT_THAT(problem(outcome.result, ProblemCode::fewer_connections),
                HasSubstr("It serves 8 connections at once"));
    EXPECT_FALSE(outcome.contrast(Metric::connections_held).verdict);
}

TEST(Voters, AHeadThatServesFarFewerConnectionsIsWorseEvenIfTheirNumberWasGiven) {
    for (const std::string options : {"", "--connections 32 --timeout 4s"}) {
        const Outcome outcome = timed("faulty", "faulty pool=8", options);
        expect_worse_by(Metric::connections_held, outcome);
        EXPECT_EQ(outcome.figure(Metric::connections_held, "head").value, 8);
    }
}

TEST(Voters, ABudgetRecordsTheConnectionsThatWereAskedFor) {
    const Workspace workspace;
    const Outcome written =
        workspace.layerbench("gate --update --max-time 1s" + server_option(specimen("faulty pool=8")));
    ASSERT_EQ(written.exit, 0) << written;
    EXPECT_EQ(written.result.runs.at(0).conditions.connections, 4U);
    EXPECT_THAT(workspace.read("layerbench-budgets.toml"), ::testing::ContainsRegex("connections = \"?64"));
}

TEST(Voters, SidesThatAlsoOpenOneFixedPortTakeTurns) {
    const std::string server = "costly admin=" + std::to_string(free_port());
    const Metric metric = Metric::cpu_ns_per_request;
    const Outcome outcome = timed(server, server + " work-us=500", only(metric));
    expect_worse_by(metric, outcome);
    EXPECT_THAT(problem(outcome.result, ProblemCode::by_turns), HasSubstr("the same port"));
}

TEST(Voters, SidesThatCannotRunTogetherForAnotherReasonAreToldOfExclusive) {
    const std::string server = "flock -n lock " + specimen("costly");
    const Outcome outcome =
        Workspace{}.layerbench("compare" + server_option(server, "--base") + server_option(server, "--head"));
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("set exclusive = true"));
}

TEST(Voters, OnATerminalTheTableFillsInAndIsErased) {
    const std::string command =
        "layerbench compare --no-why --checks timing --connections 4 --ignore latency,p99" +
        server_option(specimen("costly"), "--base") +
        server_option(specimen("costly work-us=300"), "--head") + ">result.txt";
    const Workspace workspace;
    const Outcome outcome = workspace.shell("script -qec " + shell_quote(command) + " /dev/null </dev/null");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex("CPU/request +[0-9][^\n]*\n.*req/s +–.*req/s +[0-9].*A\x1b\\[J"));
    EXPECT_THAT(workspace.read("result.txt"),
                ::testing::AllOf(HasSubstr("worse. Revert."), Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace layerbench::testing
