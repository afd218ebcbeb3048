// The checks, on real servers whose ailments are too large for a busy host to hide. Fine ones are benchmarks.

#include <gmock/gmock.h>

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

/// --max-time is only a limit here, since nothing is timed to a verdict.
Outcome check(const std::string& base, const std::string& head, const std::string& options) {
    return Workspace{}.layerbench("compare --no-why --connections 4 --max-time 200s" +
                                  server_option(specimen("ailing " + base), "--base") +
                                  server_option(specimen("ailing " + head), "--head") + options);
}

/// Once another finding has made head worse, a run skips its slow steps and has only seconds left. With this
/// option it goes on until `metric` has its verdict, and all others keep their votes.
std::string waiting_for(Metric metric) {
    return " --decide-by " + key_of(metric);
}

TEST(WholeCost, ALeakIsWorseAndNamesItsLine) {
    const Outcome outcome = check("", "leak-bytes=4000 open-every=5", "--checks memory --age 2s");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_EQ(outcome.contrast(Metric::resident_growth_bytes_per_request).verdict, Verdict::worse) << outcome;
    EXPECT_NEAR(outcome.figure(Metric::resident_growth_bytes_per_request, "head").value.value(), 4000, 1500);
    EXPECT_EQ(outcome.contrast(Metric::descriptors_gained).verdict, Verdict::worse);
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex("Decision: memory growth.*leaked at [^ ]*ailing.cpp:[0-9]+"));
}

TEST(WholeCost, ABoundedCacheIsNoLeakAndWithoutTimingNothingIsTheSame) {
    const Outcome outcome = check("", "cache-entries=20", "--checks memory --age 1s");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(outcome.result.verdict, Verdict::inconclusive);
    EXPECT_THAT(outcome.out, HasSubstr("Nothing found in memory."));
}

TEST(WholeCost, WhatAConnectionHoldsKeepsAndCostsIsFound) {
    const Outcome outcome =
        check("client-kb=4", "client-kb=64 forget-buffers forget-descriptors accept-steps=500000",
              "--checks connections" + waiting_for(Metric::resident_bytes_per_connection));
    EXPECT_EQ(outcome.exit, 1) << outcome;
    for (const Metric metric : {Metric::resident_bytes_per_connection, Metric::retained_bytes_per_connection,
                                Metric::retained_descriptors_per_connection, Metric::cpu_ns_per_connection})
        EXPECT_EQ(outcome.contrast(metric).verdict, Verdict::worse) << metric->key << outcome;
    EXPECT_NEAR(outcome.figure(Metric::resident_bytes_per_connection, "head").value.value(), 65536, 6500);
    EXPECT_NEAR(outcome.contrast(Metric::allocations_per_connection).difference.value(), 1, 0.1);
}

TEST(WholeCost, AHeadThatCannotHoldIdleConnectionsIsWorse) {
    const Outcome outcome =
        Workspace{}.layerbench("compare --no-why --connections 2 --max-time 200s --checks connections" +
                               server_option(specimen("costly"), "--base") +
                               server_option("ulimit -n 40; " + specimen("costly"), "--head"));
    EXPECT_EQ(outcome.contrast(Metric::idle_connections_refused).verdict, Verdict::worse) << outcome;
}

TEST(WholeCost, AStreamThatIsHeldBackAndAStallAreWorse) {
    const Outcome held = check("stream=flushed", "stream=held", "--checks streams");
    for (const Metric metric : {Metric::first_byte_us, Metric::half_body_us})
        EXPECT_EQ(held.contrast(metric).verdict, Verdict::worse) << metric->key << held;
    const Outcome stalling = check("", "stall-ms=700", "--checks stalls --age 1s");
    EXPECT_EQ(stalling.contrast(Metric::longest_stall_us).verdict, Verdict::worse) << stalling;
}

TEST(WholeCost, AServerThatSleepsBetweenPollsIsWorseAfterAPause) {
    const Outcome outcome =
        check("", "nap-ms=110", "--checks stalls --age 1s" + waiting_for(Metric::latency_after_pause_us));
    EXPECT_EQ(outcome.contrast(Metric::latency_after_pause_us).verdict, Verdict::worse) << outcome;
}

TEST(WholeCost, AStallThatBeginsWithAgeIsFoundInQuietAndUnderLoad) {
    const Outcome outcome = check("", "stall-ms=300 stall-gap-ms=150 stall-from-ms=1500",
                                  "--checks stalls --age 3s --ignore longest_stall_us");
    EXPECT_EQ(outcome.contrast(Metric::stall_us).verdict, Verdict::worse) << outcome;
    const Outcome from_birth =
        check("", "stall-ms=300 stall-gap-ms=1 stall-from-ms=0", "--checks stalls --age 1s");
    EXPECT_EQ(from_birth.contrast(Metric::loaded_stall_us).verdict, Verdict::worse) << from_birth;
}

TEST(WholeCost, ASlowStartIsWorse) {
    const Outcome outcome = check("", "start-ms=1500", "--checks stalls --age 1s");
    EXPECT_EQ(outcome.contrast(Metric::start_up_ms).verdict, Verdict::worse) << outcome;
}

TEST(WholeCost, ALargerTableAndForgottenThreadsAreWorse) {
    const Outcome outcome = check("", "table-mb=30 thread-every=10 steps=50000", "--checks memory --age 2s");
    for (const Metric metric : {Metric::resident_bytes, Metric::peak_resident_bytes, Metric::threads_gained})
        EXPECT_EQ(outcome.contrast(metric).verdict, Verdict::worse) << metric->key << outcome;
}

TEST(WholeCost, ACostThatRisesWithAgeIsWorse) {
    const Outcome outcome = check("", "older-every=1 older-steps=10", "--checks ageing --age 2s");
    EXPECT_EQ(outcome.contrast(Metric::aged_cpu_ns_per_request).verdict, Verdict::worse) << outcome;
}

TEST(WholeCost, WhatConnectionsDoToEachOtherAndLeaveBehindIsFound) {
    const Outcome scanning = check("", "scan scan-steps=50 accept-allocations=9",
                                   "--checks connections" + waiting_for(Metric::crowded_cpu_ns_per_request));
    for (const Metric metric : {Metric::crowded_cpu_ns_per_request, Metric::allocations_per_connection})
        EXPECT_EQ(scanning.contrast(metric).verdict, Verdict::worse) << metric->key << scanning;
    const Outcome forgetful = check("", "forget-threads", "--checks connections");
    EXPECT_EQ(forgetful.contrast(Metric::retained_threads_per_connection).verdict, Verdict::worse)
        << forgetful;
    const Outcome refusing = check("", "refuse-after=100", "--checks connections");
    EXPECT_EQ(refusing.contrast(Metric::short_connection_failures).verdict, Verdict::worse) << refusing;
}

TEST(WholeCost, AStreamWithNoEndIsMeasuredByItsEvents) {
    const Outcome outcome =
        Workspace{}.layerbench("ladder --quick --connections 2 --timeout 1s --duration 100ms --repeats 1" +
                               server_option(specimen("ailing stream=endless")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::endless_stream), HasSubstr("events"));
    EXPECT_GE(outcome.figure(Metric::latency_p50_us).value.value(), 10e3);
}

TEST(WholeCost, ChurnGoesIntoAnyMeasurementAndIsPartOfABudgetsWorkload) {
    const Workspace workspace;
    const std::string server = server_option(specimen("ailing client-kb=1"));
    EXPECT_EQ(workspace.layerbench("count" + server).figure(Metric::allocations_per_request).value, 0);
    workspace.write("layerbench.toml", "connection.requests = 2\nload.connections = 4");
    EXPECT_EQ(workspace.layerbench("count" + server).figure(Metric::allocations_per_request).value, 1);

    ASSERT_EQ(
        workspace.layerbench("gate --update --max-time 1s --requests-per-connection unlimited" + server).exit,
        0);
    EXPECT_THAT(workspace.layerbench("gate" + server).err,
                HasSubstr("requests_per_connection was \"unlimited\""));
    const Outcome over = workspace.layerbench("gate --max-time 1s --requests-per-connection unlimited" +
                                              server_option(specimen("ailing client-kb=64")));
    EXPECT_EQ(over.exit, 1) << over;
    EXPECT_THAT(over.out, HasSubstr("over budget in resident_bytes_per_connection"));
}

TEST(WholeCost, BadNamesAreRefusedWithTheNearest) {
    EXPECT_THAT(check("", "", "--checks timing,memroy").err, HasSubstr("Did you mean \"memory\"?"));
    EXPECT_THAT(check("", "", "--ignore stall").err, HasSubstr("Did you mean \"stalls\"?"));
    EXPECT_EQ(check("", "", "--ignore cpu --decide-by cpu").exit, 2);
    EXPECT_EQ(check("", "", "--checks timing --age 1m").exit, 2);
}

}  // namespace
}  // namespace layerbench::testing
