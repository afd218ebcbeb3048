#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <set>

#include "harness/load/load_source.hpp"
#include "harness/load/messages.hpp"
#include "harness/output/json.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

constexpr int no_namespaces = 77;

/// Runs a script in which `$via` makes layerbench use two generators on hosts of their own. Each
/// leaves its process id in a file.
Outcome with_generator_hosts(const Workspace& workspace, const std::string& script) {
    const fs::path remote = workspace.root() / "remote";
    write_file(remote, "#!/bin/sh\necho $$ >>" + (workspace.root() / "pids").string() + "\nexec " +
                           shell_quote(built_file("bin/layerbench").string()) + " \"$@\"\n");
    fs::permissions(remote, fs::perms::owner_all);
    workspace.write("script",
                    "via=(--load-via 'ssh -F ssh_config gen1' --load-via 'ssh -nF ssh_config gen2' --listen "
                    "10.99.0.1 --json result.json --remote-layerbench " +
                        remote.string() + ")\n" + script);
    Outcome outcome = workspace.shell(
        shell_quote(source_file("tests/support/with-generator-hosts").string()) + " bash script");
    if (const std::string json = workspace.read("result.json"); !json.empty())
        outcome.result = result_from_json(json, "result.json");
    return outcome;
}

TEST(LoadVia, TheMergedCountIsTheServersOwn) {
    const Workspace workspace;
    const Outcome outcome = with_generator_hosts(
        workspace, R"(layerbench sweep --over connections=5 --duration 500ms --repeats 1 "${via[@]}")");
    if (outcome.exit == no_namespaces)
        GTEST_SKIP() << "this user cannot make namespaces here: " << outcome.err;
    ASSERT_EQ(outcome.exit, 0) << outcome;
    for (const Turn& turn : outcome.server().turns) {
        ASSERT_EQ(turn.generators.size(), 2U);
        EXPECT_GT(std::min(turn.generators[0].requests, turn.generators[1].requests), 0U);
        EXPECT_EQ(turn.requests, turn.generators[0].requests + turn.generators[1].requests);
        EXPECT_EQ(turn.requests, turn.inside.value().own()->count());
        EXPECT_LT(turn.wall_ns, turn.generators[0].wall_ns + turn.generators[1].wall_ns);
    }
}

TEST(LoadVia, ALostGeneratorMakesTheRunInvalid) {
    const Workspace workspace;
    const Outcome outcome = with_generator_hosts(workspace, R"sh(
        layerbench sweep --over rate=100 --duration 60s --repeats 1 "${via[@]}" 2>log &
        until grep -qsE 'round 1|Invalid' log; do sleep 0.1; done
        sleep 1
        kill -KILL $(head -n 1 ../pids)
        wait $!)sh");
    if (outcome.exit == no_namespaces)
        GTEST_SKIP() << "this user cannot make namespaces here: " << outcome.err;
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::generator_failed), HasSubstr("was lost"))
        << workspace.read("log");
}

TEST(LoadVia, AServerOnLoopbackAloneIsToldWhereToListen) {
    const Workspace workspace;
    const Outcome outcome = with_generator_hosts(
        workspace, R"(layerbench sweep --over rate=100 --server 'layerbench-server app' "${via[@]}")");
    if (outcome.exit == no_namespaces)
        GTEST_SKIP() << "this user cannot make namespaces here: " << outcome.err;
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("must listen on 10.99.0.1: pass it {address}"));
}

TEST(LoadVia, SharesTheRateAndSaysWhatIsWrongWithAGenerator) {
    const Workspace workspace;
    const std::string sweep = "sweep --over rate=400 --duration 500ms --repeats 1 --connections 3 ";
    const Outcome shared = workspace.layerbench(sweep + "--load-via env --load-via 'nice -n 1'");
    ASSERT_EQ(shared.exit, 0) << shared;
    EXPECT_LE(shared.server().turns.at(0).requests, 200U);
    EXPECT_THAT(problem(shared.result, ProblemCode::shared_cpu), Not(::testing::IsEmpty()));

    const Outcome missing =
        workspace.layerbench(sweep + "--load-via env --remote-layerbench no-such-program");
    EXPECT_EQ(missing.exit, 3);
    EXPECT_THAT(missing.err, ::testing::AllOf(HasSubstr("did not call back"), HasSubstr("No such file")));
    for (const std::string options :
         {"--listen 0.0.0.0", "--listen example", "--listen 192.0.2.1", "--load-via ''",
          "--load-via env --generator wrk", "--load-via a --load-via b --load-via c --load-via d"}) {
        EXPECT_EQ(workspace.layerbench(sweep + options).exit, 2) << options;
    }
}

boost::json::value over_the_channel(const boost::json::object& message) {
    return boost::json::parse(boost::json::serialize(message));
}

RC_GTEST_PROP(LoadVia, PercentilesAreThoseOfAllRequestsTogether,
              (const std::vector<std::vector<std::uint32_t>>& generators)) {
    loadgen::Histogram all;
    loadgen::Tally merged;
    for (const auto& times : generators) {
        loadgen::Tally tally;
        for (const std::uint32_t ns : times) {
            tally.latency.record(Duration{ns});
            all.record(Duration{ns});
        }
        merged.merge(tally_in(over_the_channel(to_message(tally))));
    }
    for (const double share : {0.5, 0.99, 1.0})
        RC_ASSERT(merged.latency.quantile(share) == all.quantile(share));
}

TEST(LoadVia, AGeneratorTellsHowItsConnectionsEnded) {
    const loadgen::Tally sent{.reconnects = 2, .replies_before_ends = 10'000, .may_have_timed_out = true};
    loadgen::Tally merged;
    merged.merge(tally_in(over_the_channel(to_message(sent))));
    merged.merge({.requests = 3000});
    EXPECT_EQ(requests_per_connection(merged, 2), 5000);
    EXPECT_TRUE(merged.may_have_timed_out);
}

RC_GTEST_PROP(LoadVia, EveryRequestOfAFixedRateHasOneSenderAndItsOwnMoment,
              (std::uint8_t rate, std::uint8_t hosts, std::uint8_t threads)) {
    const loadgen::Burst burst{.time = 1s, .rate = rate + 1};
    std::multiset<long> moments;
    for (unsigned host = 0; host <= hosts % 4U; ++host) {
        for (unsigned thread = 0; thread <= threads; ++thread) {
            const loadgen::Burst own = burst.share(hosts % 4U + 1, host).share(threads + 1U, thread);
            for (std::uint64_t i = 0; i < own.requests; ++i)
                moments.insert(std::lround((static_cast<double>(i) + own.phase) / *own.rate * *burst.rate));
        }
    }
    RC_ASSERT(moments.size() == rate + 1U);
    for (long moment = 0; moment <= rate; ++moment) RC_ASSERT(moments.count(moment) == 1U);
}

RC_GTEST_PROP(LoadVia, AnyBytesCrossTheLine, (const std::string& request, const std::string& body)) {
    const loadgen::Workload sent{
        .scenario = loadgen::Scenario::of(
            {request}, {.status = 201, .body = body, .body_contains = body, .failures = {503}})};
    const loadgen::Workload received = workload_in(over_the_channel(to_message(sent)));
    RC_ASSERT(received.scenario.routes.at(0).request.bytes == request);
    RC_ASSERT(received.scenario.routes.at(0).expectation.body == body);
    RC_ASSERT(to_message(received) == to_message(sent));
}

}  // namespace
}  // namespace layerbench::testing
