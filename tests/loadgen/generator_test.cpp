#include "loadgen/generator.hpp"

#include <gmock/gmock.h>

#include <set>

#include "base/text.hpp"
#include "loadgen/sequence.hpp"
#include "tests/support/counting_new.hpp"
#include "tests/support/running_server.hpp"

namespace layerbench::testing {
namespace {

using loadgen::Fault;
using loadgen::Scenario;
using loadgen::Tally;

Tally load(const std::string& arguments, loadgen::Workload workload, const loadgen::Burst& burst) {
    const RunningServer server{specimen("faulty " + arguments)};
    if (workload.scenario.routes.empty()) workload.scenario = Scenario::of({get("/")});
    return loadgen::Generator{server.endpoint, workload}.run(burst);
}

TEST(Generator, SendsAnExactNumberOfRequestsEachWithItsOwnNumber) {
    const ScratchDir folder;
    const fs::path record = folder.path() / "requests";
    const loadgen::Request request{get("/"), {{loadgen::Slot::Kind::sequence, 5}}};
    const Tally tally =
        load("record=" + record.string(),
             {.scenario = Scenario::of(request), .connections = 5, .pipeline = 3, .threads = 2},
             {.requests = 101});
    EXPECT_EQ(tally.requests, 101);
    EXPECT_EQ(tally.latency.count(), 101);
    const std::string seen = *try_read(record);
    EXPECT_EQ(seen.size(), 101 * (request.bytes.size() + loadgen::sequence_digits));
    const auto lines = split(seen, "\r\n");
    EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), 101 + 1);  // And the Host line.
}

TEST(Generator, AVolleyFillsEachConnectionOnceEvenIfItMustBeOpenedAgain) {
    const Tally tally = load("", {.connections = 5, .pipeline = 2}, {.volleys = 3, .spin = true});
    EXPECT_EQ(tally.requests, 30);
    EXPECT_EQ(tally.served_connections, 5);
    EXPECT_EQ(load("close-every=1", {.connections = 4}, {.volleys = 2, .spin = true}).requests, 8);
}

TEST(Generator, ClosesEachConnectionAfterItsRequestsEvenInAPipeline) {
    const RunningServer server{specimen("faulty")};
    loadgen::Generator generator{
        server.endpoint, {.scenario = Scenario::of({get("/")}), .pipeline = 2, .requests_per_connection = 3}};
    for (const unsigned open : {1U, 1U, 0U, 1U}) {
        const Tally tally = generator.run({.requests = 4});
        EXPECT_EQ(tally.requests, 4);
        EXPECT_EQ(tally.reconnects + tally.resent, 0);
        EXPECT_EQ(generator.open_connections(), open);
    }
}

TEST(Generator, PollingForASlowReplyDoesNotCountAsWork) {
    const Tally tally = load("slow-every=1 slow-ms=300", {}, {.volleys = 1, .spin = true});
    EXPECT_LT(tally.cpu, tally.elapsed / 4);
}

TEST(Generator, AnsweringPingsDoesNotPutOffTheTimeout) {
    std::vector<loadgen::Fetched> record;
    const Tally tally =
        load("only-pings", {.link = {loadgen::ProtocolKind::websocket}, .timeout = 300ms, .record = &record},
             {.requests = 1});
    EXPECT_EQ(tally.fault.value().kind, Fault::Kind::stalled);
}

TEST(Generator, TakesEveryKindOfHealthyReply) {
    for (const std::string kind : {"chunked", "until-close", "interim", "close-every=3", "drop-every=3"}) {
        for (const unsigned pipeline : {1U, 2U}) {
            const Tally tally = load(kind,
                                     {.scenario = Scenario::of({get("/")}, {.body = "hello"}),
                                      .connections = 2,
                                      .pipeline = pipeline},
                                     {.requests = 60});
            EXPECT_FALSE(tally.fault) << kind << ": " << tally.fault->detail;
            EXPECT_EQ(tally.requests, 60) << kind;
            EXPECT_EQ(tally.reconnects > 0, kind != "chunked" && kind != "interim") << kind;
        }
    }
}

TEST(Generator, CountsWhatWasReadAndNeverAnswered) {
    const Tally swallowed = load("swallow-every=4", {}, {.requests = 30});
    EXPECT_EQ(swallowed.dropped, 9);
    EXPECT_EQ(swallowed.resent, 9);
    EXPECT_EQ(load("close-every=4", {}, {.requests = 30}).resent, 0);
}

TEST(Generator, SamplesRepliesThroughoutABurstOnlyWhenAsked) {
    const Tally tally = load("change-after=50", {}, {.requests = 70, .samples = loadgen::Samples::few});
    std::vector<std::string> bodies;
    for (const auto& [route, draw, reply, request] : tally.samples)
        bodies.push_back(reply.body + header_of(reply, "Content-Length"));
    EXPECT_THAT(bodies, ::testing::ElementsAre("hello5", "hello5", "hello5", "hello5", "hello5", "HELLO5"));
    EXPECT_TRUE(load("", {}, {.requests = 100}).samples.empty());
}

TEST(Generator, HandlesHeadAndBodiesLargerThanASocketBuffer) {
    EXPECT_EQ(load("", {.scenario = Scenario::of({"HEAD / HTTP/1.1\r\n\r\n"})}, {.requests = 5}).requests, 5);
    const std::string request = post("/", std::string(5 << 20, 'x'));
    const Tally tally = load(
        "mirror", {.scenario = Scenario::of({request}, {.body = request}), .timeout = 60s}, {.requests = 2});
    EXPECT_EQ(tally.requests, 2);
}

TEST(Generator, NamesEachFault) {
    const std::vector<std::pair<std::string, Fault::Kind>> faults{
        {"errors-after=5", Fault::Kind::status},
        {"change-after=5", Fault::Kind::body},
        {"change-after=5 changed=hi", Fault::Kind::body},
        {"double-after=5", Fault::Kind::surplus},
        {"garbage-after=5", Fault::Kind::malformed},
        {"cut-after=5", Fault::Kind::malformed},
        {"crash-after=5", Fault::Kind::closed}};
    for (const auto& [arguments, kind] : faults) {
        const Tally tally =
            load(arguments, {.scenario = Scenario::of({get("/")}, {.body = "hello"})}, {.requests = 50});
        ASSERT_TRUE(tally.fault) << arguments;
        EXPECT_EQ(tally.fault->kind, kind) << arguments;
    }
}

TEST(Generator, NoticesConnectionsThatMakeNoProgress) {
    const Tally tally = load("pool=2", {.connections = 6, .timeout = 1s}, {.time = 30s});
    EXPECT_EQ(tally.fault.value().kind, Fault::Kind::stalled);
    EXPECT_EQ(tally.served_connections, 2);
}

TEST(Generator, WaitsForASlowReplyAndRecordsIt) {
    const Tally tally = load("slow-every=1 slow-ms=300", {}, {.time = 100ms, .requests = 1});
    EXPECT_EQ(tally.requests, 1);
    EXPECT_GE(tally.latency.max(), 300ms);
}

TEST(Generator, AllocatesNothingForARequest) {
    const RunningServer server{specimen("faulty chunked")};
    loadgen::Generator generator{
        server.endpoint,
        {.scenario = Scenario::of({get("/")}, {.body = "hello"}), .connections = 4, .pipeline = 2}};
    generator.run({.requests = 100});
    const std::uint64_t before = allocated().blocks;
    EXPECT_EQ(generator.run({.requests = 5000}).requests, 5000);
    // The burst's histogram grows at most once each time the slowest reply doubles.
    EXPECT_LT(allocated().blocks - before, 25);
}

TEST(Generator, KeepsToAFixedRate) {
    const Tally tally = load("", {.connections = 8, .threads = 2}, {.time = 500ms, .rate = 200});
    EXPECT_EQ(tally.requests + tally.unsent, 100);
    EXPECT_GE(tally.elapsed, 490ms);
}

TEST(Generator, TimesFromTheScheduledMomentAndSaysWhenItFellBehind) {
    // Each reply takes 20 ms and one is due every 2 ms, so the tenth has waited 180 ms or more.
    const Tally tally = load("slow-every=1 slow-ms=20", {}, {.time = 1s, .rate = 500});
    EXPECT_TRUE(tally.fell_behind());
    EXPECT_GT(tally.unsent, 400);
    EXPECT_GE(tally.latency.max(), 180ms);
    EXPECT_EQ(tally.latency.count(), 500);
    EXPECT_EQ(tally.lateness.count(), 500);
}

/// On a busy host a burst may end before it has sent the request that stalls. It is then run again.
Tally burst_with_stall_at(unsigned request) {
    Tally tally;
    for (int attempt = 0; attempt < 10 && tally.requests < request; ++attempt) {
        const RunningServer server{specimen("costly stall-ms=80 stall-at=" + std::to_string(request))};
        tally = loadgen::Generator{server.endpoint, {.scenario = Scenario::of({get("/")})}}.run(
            {.time = 500ms, .rate = 1000});
    }
    return tally;
}

TEST(Generator, AStallShowsInP99WhereverInTheBurstItFalls) {
    // The last of these outlasts the burst, so the requests behind it are never sent.
    for (const unsigned at : {1U, 250U, 480U}) {
        const Tally tally = burst_with_stall_at(at);
        EXPECT_EQ(tally.latency.count(), 500) << at;
        EXPECT_GT(tally.latency.quantile(0.99), 70ms) << at;
    }
}

TEST(Generator, ABurstThatIsOverAtOnceSendsOneVolley) {
    EXPECT_EQ(load("", {.connections = 8}, {.time = 1ns}).requests, 8);
}

TEST(Generator, ALowRateUsesEveryConnection) {
    EXPECT_EQ(load("", {.connections = 8}, {.time = 1min, .requests = 8, .rate = 100}).served_connections, 8);
}

}  // namespace
}  // namespace layerbench::testing
