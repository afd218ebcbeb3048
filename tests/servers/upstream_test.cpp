#include <gmock/gmock.h>

#include "base/text.hpp"
#include "harness/system/procfs.hpp"
#include "loadgen/generator.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/running_server.hpp"

namespace layerbench::testing {
namespace {

using ::testing::HasSubstr;

const std::string traced = "traceparent: 00-0123456789abcdef0123456789abcdef-00000000000000ab-01\r\n";

std::string calling(const RunningServer& upstream, const std::string& options = "") {
    return bundled("app --upstream " + std::to_string(upstream.endpoint.port) + " " + options);
}

/// The status, and what the probe reported but for its time.
std::string verdict_of(const RunningServer& server, const std::string& path = "/upstream") {
    const auto reply = ask(server.endpoint, get(path, traced));
    const std::string report = header_of(reply, "Server-Timing");
    return std::to_string(reply.status) + " " + report.substr(0, report.find(";dur")) +
           report.substr(std::min(report.find(','), report.size()));
}

TEST(Faults, FollowFromTheSeedAtTheRateAsked) {
    const auto statuses = [](const std::string& seed) {
        const RunningServer app{
            bundled("app --error-rate 0.25 --delay-rate 0.1 --delay-ms 0 --seed " + seed)};
        RawClient client{app.endpoint};
        std::vector<int> all;
        while (all.size() < 1000 && client.send(get("/"))) all.push_back(client.reply().value().status);
        return all;
    };
    const auto first = statuses("1");
    EXPECT_NEAR(static_cast<double>(std::ranges::count(first, 500)), 250, 45);
    EXPECT_EQ(statuses("1"), first);
    EXPECT_NE(statuses("2"), first);
}

TEST(Upstream, FallsBackOnTheCacheAndSaysWhyOnlyToATracedCaller) {
    const ScratchDir folder;
    const fs::path fault = folder.path() / "fault";
    std::optional<RunningServer> upstream{
        bundled("app --error-rate 1 --faults-while " + shell_quote(fault.string()))};
    const RunningServer front{calling(*upstream, "--upstream-timeout-ms 30000")};

    write_file(fault, "");
    EXPECT_EQ(verdict_of(front), "503 probe;desc=failure, probe-cause;desc=\"injected\"");
    fs::remove(fault);
    EXPECT_EQ(verdict_of(front), "200 probe;desc=success");
    write_file(fault, "");
    EXPECT_EQ(verdict_of(front), "200 probe;desc=fallback, probe-cause;desc=\"injected\"");
    upstream.reset();
    EXPECT_EQ(verdict_of(front), "200 probe;desc=fallback, probe-cause;desc=\"upstream-unreachable\"");

    const auto plain = ask(front.endpoint, get("/upstream"));
    EXPECT_EQ(plain.body, "Hello, World!");
    EXPECT_EQ(header_of(plain, "Server-Timing"), "");
    EXPECT_THAT(ask(front.endpoint, get("/metrics")).body,
                HasSubstr("probe_from_upstream_total{recorder=\"requests\",outcome=\"fallback\"} 3\n"));
}

TEST(Upstream, TimesOutAndTellsAFullPoolFromASlowUpstream) {
    const RunningServer upstream{bundled("app --drain-ms 0")};
    const RunningServer impatient{calling(upstream, "--upstream-path /delay/10000 --upstream-timeout-ms 20")};
    EXPECT_THAT(verdict_of(impatient), HasSubstr("upstream-timeout"));

    const RunningServer narrow{calling(upstream,
                                       "--upstream-path /delay/10000 --upstream-timeout-ms 30000 --pool-size "
                                       "1 --pool-wait-ms 1 --drain-ms 0")};
    RawClient client{narrow.endpoint};
    client.send(get("/upstream"));
    ask(narrow.endpoint, get("/"));
    EXPECT_THAT(verdict_of(narrow), HasSubstr("pool-exhausted"));
}

TEST(Upstream, ALinkThatWasClosedWhileIdleIsNoFailure) {
    const RunningServer upstream{specimen("faulty drop-every=1")};
    const std::size_t without_links = descriptors_of(upstream.pid()).size();
    const RunningServer front{calling(upstream, "--upstream-timeout-ms 30000")};
    EXPECT_EQ(verdict_of(front), "200 probe;desc=success");
    EXPECT_TRUE(eventually([&] { return descriptors_of(upstream.pid()).size() == without_links; }));
    EXPECT_EQ(verdict_of(front), "200 probe;desc=success");
}

TEST(Upstream, AnswersEveryRequestOnceWhenThreadsShareThePool) {
    const RunningServer upstream{bundled("app --error-rate 0.2 --delay-rate 0.2 --delay-ms 3")};
    const RunningServer front{calling(
        upstream,
        "--threads 3 --topology shared --pool-size 4 --pool-wait-ms 2 --upstream-timeout-ms 3 --track all")};
    const loadgen::Workload workload{
        .scenario = loadgen::Scenario::of({get("/upstream")}, {.failures = {503}}),
        .connections = 16,
        .timeout = 30s};
    const loadgen::Tally tally = loadgen::Generator{front.endpoint, workload}.run({.requests = 1500});
    EXPECT_FALSE(tally.fault) << tally.fault->detail;
    const std::string metrics = ask(front.endpoint, get("/metrics")).body;
    EXPECT_THAT(metrics, HasSubstr("seconds_count{recorder=\"requests\",outcome=\"failure\"} " +
                                   std::to_string(tally.failures) + "\n"));
}

}  // namespace
}  // namespace layerbench::testing
