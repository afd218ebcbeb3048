// The checks `clients` and `scaling`, on real servers.

#include <gmock/gmock.h>

#include "harness/system/cpus.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

using ::testing::IsEmpty;

/// --max-time is only a limit here, since nothing is timed to a verdict.
Outcome compare_clients(const Workspace& workspace, const std::string& base, const std::string& head,
                        const std::string& options = {}) {
    return workspace.layerbench("compare --no-why --checks clients --connections 4 --max-time 200s" +
                                server_option(base, "--base") + server_option(head, "--head") + options);
}

Outcome with_faults(const std::string& both, const std::string& faults, const std::string& options = {}) {
    return compare_clients({}, specimen("touchy " + both), specimen("touchy " + both + " " + faults),
                           options);
}

/// With no vote, one finding does not hurry the confirmation of the others.
Outcome with_several_faults(const std::string& both, const std::string& faults,
                            const std::string& options = {}) {
    return with_faults(both, faults, options + " --ignore clients");
}

void expect_rows(const Outcome& outcome, Verdict verdict, const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
        const Contrast& row = outcome.contrast(Metric::find(key).value());
        EXPECT_EQ(row.verdict ? row.verdict : row.ignored_verdict, verdict) << key << outcome;
    }
}

/// The keys of the rows in which a server failed, or left a client waiting.
std::vector<std::string> troubles_of(const Outcome& outcome, const std::string& server) {
    std::vector<std::string> keys;
    for (const auto& [metric, figure] : outcome.server(server).metrics) {
        if (metric.is_check() && (figure.at_least || (metric->checking.is_failure && figure.value > 0)))
            keys.push_back(key_of(metric));
    }
    return keys;
}

const std::string upload = " --method POST --body tea ";

TEST(Clients, AHeadThatLeavesOthersWaitingIsWorseAndGainsNothingByIt) {
    const Outcome outcome = with_faults("size-kb=256", "blocks-writing");
    EXPECT_EQ(outcome.result.verdict, Verdict::worse) << outcome;
    EXPECT_EQ(outcome.exit, 1);
    EXPECT_THAT(outcome.out, ::testing::ContainsRegex("wait beside slow readers .* over [0-9]+ ms"));
    EXPECT_THAT(outcome.contrast(Metric::slow_reader_resident_bytes).unavailable,
                HasSubstr("head left clients waiting"));
}

TEST(Clients, WaitsBesidePipelinesAndSlowSendersForContinueAndInABurstAreFound) {
    expect_rows(
        with_several_faults("size-kb=16", "blocks-writing blocks-reading no-continue backlog=1", upload),
        Verdict::worse,
        {"slow_reader_wait_us", "slow_sender_wait_us", "continue_wait_us", "burst_requests_unserved"});
}

TEST(Clients, WhatSlowClientsCostIsFound) {
    expect_rows(
        with_several_faults("size-kb=256", "resume-us=2000 resume-kb=2000 piece-us=2000 piece-kb=2000"),
        Verdict::worse,
        {"slow_reader_cpu_ns_per_reply", "slow_reader_resident_bytes", "slow_sender_cpu_ns_per_request",
         "slow_sender_resident_bytes"});
}

TEST(Clients, WhatHangUpsCostAndLeaveBehindIsFound) {
    const Outcome outcome = with_several_faults("delay-ms=20 work-us=1000", "orphans forgets");
    expect_rows(
        outcome, Verdict::worse,
        {"abandoned_cpu_ns_per_request", "retained_bytes_per_hang_up", "retained_descriptors_per_hang_up"});
}

TEST(Clients, AHeadThatDiesOrSpoilsAReplyIsWorseAndTheOtherStepsGoOn) {
    const Outcome outcome = with_several_faults("size-kb=256", "truncates fears-emfile sheds sulks-ms=700");
    expect_rows(
        outcome, Verdict::worse,
        {"slow_reader_failures", "descriptor_failures", "burst_requests_unserved", "burst_recovery_us"});
    EXPECT_THAT(outcome.out, HasSubstr("It exited with status 7 under a lack of descriptors"));
}

TEST(Clients, AFailureOfBothSidesIsANoteWithNoVote) {
    const Outcome outcome = with_faults("fears-emfile", "");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(outcome.contrast(Metric::find("descriptor_failures").value()).verdict, std::nullopt);
    EXPECT_THAT(outcome.out, HasSubstr("base exited with status 7 under a lack of descriptors"));
}

TEST(Clients, TakingUpCompressionIsATradeAndSpinningOnAcceptIsWorse) {
    const Outcome outcome = with_several_faults("size-kb=64", "compresses spins");
    expect_rows(outcome, Verdict::better, {"offered_bytes_per_reply"});
    expect_rows(outcome, Verdict::worse, {"offered_cpu_ns_per_request"});
    EXPECT_GT(outcome.figure(Metric::offered_resident_bytes_per_connection, "head").value, 200e3) << outcome;
    EXPECT_GT(outcome.figure(Metric::cpu_ns_without_descriptors, "head").value,
              outcome.figure(Metric::cpu_ns_without_descriptors, "base").value)
        << outcome;
}

TEST(Clients, TheBundledServersBearThemOnEveryLink) {
    const std::string tls = " --cert {cert} --key {key}";
    for (const auto& [server, options] :
         std::vector<std::pair<std::string, std::string>>{{"app" + tls, "--tls --profile post-order"},
                                                          {"preformatted --socket {socket}", upload},
                                                          {"stock", upload},
                                                          {"nghttp2 --protocol h2", "--protocol h2"},
                                                          {"beast", "--protocol websocket --body tea"}}) {
        const Outcome outcome = compare_clients({}, bundled(server), bundled(server), options);
        EXPECT_EQ(outcome.exit, 0) << outcome;
        EXPECT_THAT(troubles_of(outcome, "head"), IsEmpty()) << outcome;
        EXPECT_TRUE(outcome.figure(Metric::slow_sender_cpu_ns_per_request, "head").value) << outcome;
    }
}

TEST(Clients, AGateHoldsAFailureToItsBudget) {
    const Workspace workspace;
    workspace.write("layerbench-budgets.toml", "[profiles.default.app]\ndescriptor_failures = 0\n");
    EXPECT_EQ(workspace.layerbench("gate" + server_option(specimen("touchy"))).exit, 0);
    const Outcome outcome = workspace.layerbench("gate" + server_option(specimen("touchy fears-emfile")));
    EXPECT_EQ(outcome.exit, 1) << outcome;
}

// Its threads sleep, so that a busy host cannot hide the lock.
const std::string sleepers = "touchy threads=8 reuseport sleep-us=2000";

TEST(Scaling, ALockAroundTheHandlerIsWorseAndOneCpuCoversNothing) {
    const std::string options = "compare --no-why --checks scaling --max-time 200s --connections 32" +
                                server_option(specimen(sleepers + " work-us=500"), "--base") +
                                server_option(specimen(sleepers + " work-us=500 locks"), "--head");
    const Workspace workspace;
    const Outcome alone =
        workspace.shell("taskset -c " + std::to_string(allowed_cpus().front()) + " layerbench " + options);
    EXPECT_THAT(alone.out, HasSubstr("Not checked: scaling (one CPU cannot show contention")) << alone;
    if (allowed_cpus().size() < 2) GTEST_SKIP() << "The rest needs two CPUs.";
    const Outcome outcome = workspace.layerbench(options);
    expect_rows(outcome, Verdict::worse, {"scaled_requests_per_second"});
}

TEST(Scaling, AGateHoldsLockWaitsAndContextSwitches) {
    if (allowed_cpus().size() < 2) GTEST_SKIP() << "It needs two CPUs.";
    const Workspace workspace;
    workspace.write(
        "layerbench-budgets.toml",
        "[profiles.default.app]\nlock_waits_per_request = 0.1\ncontext_switches_per_request = 2.5\n");
    const Outcome free = workspace.layerbench("gate" + server_option(specimen(sleepers)));
    EXPECT_EQ(free.exit, 0) << free;
    EXPECT_NEAR(free.figure(Metric::context_switches_per_request).value.value(), 2, 0.5);
    const Outcome locked = workspace.layerbench("gate" + server_option(specimen(sleepers + " locks")));
    EXPECT_EQ(locked.exit, 1) << locked;
    EXPECT_THAT(locked.out, HasSubstr("over budget in lock_waits_per_request"));
}

}  // namespace
}  // namespace layerbench::testing
