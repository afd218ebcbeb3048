// Servers that are odd but healthy, and figures that need a word beside them.

#include "harness/measure/ladder/turn.hpp"

#include <gmock/gmock.h>

#include <set>

#include "harness/analysis/ladder/turns.hpp"
#include "harness/config/selection.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/ladder/ceiling_history.hpp"
#include "loadgen/sequence.hpp"
#include "loadgen/user.hpp"
#include "loadgen/wrk.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

void with_wrk(Profile& profile) {
    profile.load.generator = GeneratorKind::wrk;
}

class Oddity : public ::testing::TestWithParam<std::string> {};

TEST_P(Oddity, IsMeasuredUnderWrk) {
    const Turn turn = Trial{specimen("faulty " + GetParam()), with_wrk}.examine().turn();
    EXPECT_GT(turn.requests, 0);
    EXPECT_GT(turn.server_cpu_ns, 0);
    EXPECT_GT(turn.generator_cpu_ns, 0);
}

INSTANTIATE_TEST_SUITE_P(Healthy, Oddity,
                         ::testing::Values("log", "ignore-term", "start-ms=700", "unready-ms=300",
                                           "until-input-ends", "close-every=10", "drop-every=10",
                                           "until-close", "chunked", "bytes=1048576", "ids"),
                         [](const auto& each) {
                             return replace_all(replace_all(each.param, "-", "_"), "=", "_");
                         });

TEST(Turn, FindsAServerThatListensOnlyOnIpv6) {
    if (try_read("/proc/net/if_inet6").value_or("").empty()) GTEST_SKIP() << "this host has no IPv6";
    EXPECT_GT(Trial(specimen("faulty ipv6"), with_wrk).examine().turn().requests, 0);
}

TEST(Turn, NeverConnectsWithoutSendingARequest) {
    EXPECT_FALSE(invalidity_of([] { Trial{specimen("faulty crash-if-silent")}.examine(); }));
}

TEST(Turn, CpuCoversWrappersAndForkedWorkers) {
    // Whatever the host is doing, the waiting shell and parent use almost none of this.
    const Turn turn =
        Trial{"sh -c \"" + specimen("faulty workers=2 work-us=200") + " & wait\"", with_wrk}.examine().turn();
    EXPECT_GT(*turn.server_cpu_ns / static_cast<double>(turn.requests), 50'000);
}

TEST(Turn, AHelperThatEndsUnderLoadIsNoted) {
    const Workspace workspace;
    const std::string seen = shell_quote((workspace.path() / "seen").string());
    Trial trial{specimen("faulty slow-every=1 slow-ms=2")};
    trial.examine().turn();
    EXPECT_EQ(trial.noted(ProblemCode::workers_replaced), "");
    trial.subject.spec.command = "(until [ $(wc -l <" + seen + ") -gt 30 ]; do sleep 0.05; done) & " +
                                 trial.subject.spec.command + " record=" + seen + "; :";
    trial.turn();
    EXPECT_THAT(trial.noted(ProblemCode::workers_replaced), HasSubstr("crashed"));
}

TEST(Turn, CpuThatTheKernelDiscardsIsUnavailable) {
    Trial trial{specimen("faulty fork-each")};
    EXPECT_FALSE(trial.examine().turn().server_cpu_ns);
    EXPECT_THAT(trial.subject.traits.cpu_unavailable, HasSubstr("SIGCHLD"));
}

TEST(Turn, ABodyReachesTheServerByteForByteAndNumbersNeverRepeat) {
    using namespace std::string_literals;
    const Workspace workspace;
    const std::string body = "\"'\\]]\0]==] os.exit(1) $(x) %s\n"s;
    Trial trial{
        specimen("faulty slow-every=1 slow-ms=2 record=" + shell_quote((workspace.path() / "seen").string())),
        [&](Profile& profile) {
            with_wrk(profile);
            profile.load.load_threads = 2;
            profile.request = {.method = "POST", .path = "/{seq}", .body = body + "{seq}"};
        }};
    const Turn turn = trial.examine().turn();
    const std::string seen = workspace.read("seen");
    const std::size_t length = example_of(trial.setup.scenario).size();
    std::set<std::string> numbers;
    for (std::size_t at = 0; at < seen.size(); at += length) {
        const std::string number = seen.substr(at + 6, loadgen::sequence_digits);
        ASSERT_TRUE(seen.substr(at, length).ends_with("\r\n\r\n" + body + number));
        ASSERT_TRUE(numbers.insert(number).second) << number;
    }
    EXPECT_GT(numbers.size(), turn.requests);
}

TEST(Turn, TheNagleStallIsNamedAndASlowHandlerIsNot) {
    EXPECT_THAT(Trial{specimen("faulty two-writes")}.examine().noted(ProblemCode::nagle_stall),
                HasSubstr("TCP_NODELAY"));
    EXPECT_EQ(Trial{specimen("faulty slow-every=1 slow-ms=43")}.examine().noted(ProblemCode::nagle_stall),
              "");
}

TEST(Turn, ATailThatWrkCutsOffIsNeverReported) {
    // The examination sends 24 requests one by one and then four at once, however little its bursts get done.
    const std::string command = specimen("faulty slow-every=26 slow-ms=1100");
    Trial under_wrk{command, with_wrk};
    EXPECT_FALSE(under_wrk.examine().turn().latency_p99_us);
    EXPECT_NE(under_wrk.noted(ProblemCode::tail_censored), "");
    EXPECT_GT(Trial{command}.examine().turn().latency_p99_us, 1e6);
}

TEST(Turn, RequestsThatWrkAbandonsShowAsTimeThatItsLatenciesDoNotExplain) {
    const loadgen::WrkReport stuck{.elapsed = 1s, .requests = 196, .mean_latency = 200us};
    const loadgen::WrkReport saturated{.elapsed = 1s, .requests = 75'000, .mean_latency = 400us};
    EXPECT_TRUE(loadgen::leaves_out_most_waiting(stuck, 4));
    EXPECT_FALSE(loadgen::leaves_out_most_waiting(saturated, 64));
}

TEST(Turn, PipelinedLatencyIsUnavailableUnderWrk) {
    const Turn turn =
        Trial{specimen("faulty"), [](Profile& p) { with_wrk(p), p.load.pipeline = 8; }}.examine().turn();
    EXPECT_GT(turn.requests, 0);
    EXPECT_FALSE(turn.latency_p50_us);
    EXPECT_THAT(turn.latency_unavailable, HasSubstr("pipelined"));
}

TEST(Turn, WhatWrkCannotDoGoesToTheBuiltInGeneratorOrIsRefused) {
    Trial head{specimen("faulty"), [](Profile& p) { p.request.method = "HEAD"; }};
    EXPECT_GT(head.examine().turn().requests, 0);
    EXPECT_THAT(head.noted(ProblemCode::adjusted), HasSubstr("HEAD"));
    Trial unchanged{specimen("faulty status=304"), [](Profile& p) { p.expect.status = 304; }};
    EXPECT_GT(unchanged.examine().turn().requests, 0);
    EXPECT_THAT(unchanged.noted(ProblemCode::adjusted), HasSubstr("after this 304"));
    EXPECT_EQ(Trial{specimen("faulty interim")}.examine().conditions.generator, GeneratorKind::builtin);
    EXPECT_THAT(
        refusal_of([] {
            check_generator({.request = {.method = "HEAD"}, .load = {.generator = GeneratorKind::wrk}});
        }),
        HasSubstr("--generator builtin"));
}

TEST(Turn, ThreeConnectionsOnTwoWrkThreadsAreAdjustedOpenly) {
    Trial trial{specimen("faulty"),
                [](Profile& p) { with_wrk(p), p.load.connections = 3, p.load.load_threads = 2; }};
    EXPECT_EQ(trial.examine().conditions.connections, 3);
    EXPECT_EQ(trial.conditions.load_threads, 1);
    EXPECT_THAT(trial.noted(ProblemCode::adjusted), HasSubstr("1 thread(s), not 2"));
}

TEST(Turn, DebugAndSanitizerBuildsAreNamed) {
    const auto warning = [](const char* name) {
        return Trial{specimen(name)}.examine().noted(ProblemCode::unoptimized);
    };
    EXPECT_THAT(warning("costly-debug"), HasSubstr("without optimization"));
    EXPECT_THAT(warning("costly-asan"), HasSubstr("AddressSanitizer"));
    EXPECT_EQ(warning("costly"), "");
}

TEST(Turn, ALibraryThatWasNotPreloadedIsNamed) {
    Trial trial{"LD_PRELOAD=libabsent.so.2 " + specimen("costly")};
    EXPECT_THAT(trial.examine().noted(ProblemCode::adjusted),
                HasSubstr("libabsent.so.2 could not be preloaded"));
}

TEST(Turn, ALimitOnAConnectionIsReadFromTheFirstThatReachesIt) {
    EXPECT_EQ(requests_per_connection({.requests = 979, .reconnects = 1, .replies_before_ends = 250}, 4),
              250);
    EXPECT_EQ(requests_per_connection({.requests = 979, .reconnects = 1, .replies_before_ends = 3}, 4), 979);
    EXPECT_EQ(requests_per_connection({.requests = 979}, 4), std::nullopt);

    EXPECT_EQ(connection_limit_in({.requests = 979, .reconnects = 2, .replies_before_ends = 500}, 4), 250);
    EXPECT_FALSE(connection_limit_in({.requests = 979, .reconnects = 1, .replies_before_ends = 250}, 4));
    EXPECT_FALSE(connection_limit_in({.requests = 100'000, .reconnects = 2, .replies_before_ends = 6}, 4));
}

TEST(Turn, ARefusedTokenIsToldFromAMissingLogin) {
    const auto advice = [](const std::function<void(Profile&)>& adjust) {
        return invalidity_of([&] { Trial{specimen("faulty status=401"), adjust}.examine(); }).value().message;
    };
    EXPECT_THAT(advice({}), HasSubstr("It wants a login"));
    EXPECT_THAT(advice([](Profile& p) {
                    p.request.set_header({"authorization", "Bearer stale"});
                }),
                HasSubstr("check the token"));
}

TEST(Turn, ASharedCpuIsNamed) {
    const Trial trial{"unused",
                      [](Profile& p) { p.load.server_cpus = p.load.load_cpus = {allowed_cpus().front()}; }};
    EXPECT_THAT(trial.noted(ProblemCode::shared_cpu), HasSubstr("share a CPU"));
}

// The host may be busy anyway, so each share is held against the clocks of the processes themselves.
TEST(Contamination, ABusyProcessIsSeenAndABusyServerIsNot) {
    Trial trial{specimen("costly work-us=1000")};
    const auto server = trial.examine().launcher.start(trial.subject);
    const auto load = trial.sources.open(*server, trial.conditions);
    const Process hog{{.arguments = in_shell("while :; do :; done"), .cpus = trial.setup.cpus.load}};
    const Turn turn = take_turn(*server, *load, {.time = 1s});
    const double hog_ns = in_ns(ProcessTree::below(hog.supervisor()).usage().cpu);
    const double capacity = turn.wall_ns * static_cast<double>(trial.setup.cpus.all().size());
    EXPECT_NE(contamination_of(turn), "");
    EXPECT_GT(turn.other_cpu_share, 0.5 * hog_ns / capacity);
    EXPECT_LT(turn.other_cpu_share, 1 - 0.5 * turn.server_cpu_ns.value() / capacity);
}

TEST(Turn, OneProcessServesSeveralAndGrowsOld) {
    Trial trial{specimen("costly slow-requests=50 slow-us=5000"),
                [](Profile& p) { p.load.duration = 100ms; }};
    const auto server = trial.examine().launcher.start(trial.subject);
    const auto load = trial.sources.open(*server, trial.conditions);
    const auto cpu_of_next = [&] {
        return take_turn(*server, *load, {.time = 20s, .requests = 100}).server_cpu_ns.value();
    };
    const double young = cpu_of_next();
    EXPECT_LT(cpu_of_next(), young / 2);
}

Turn turn_with(std::uint64_t requests, const std::string& contaminated = "") {
    return {.requests = requests, .wall_ns = 1e9, .server_cpu_ns = 1e9, .contaminated = contaminated};
}

TEST(Contamination, TheCeilingIsHeldAgainstItsHistory) {
    const Workspace workspace;
    ::setenv("XDG_CACHE_HOME", workspace.path().c_str(), 1);
    const auto history = [](unsigned connections, bool unix_socket = false) {
        return CeilingHistory{{}, {}, {.connections = connections, .unix_socket = unix_socket}, 100, {}};
    };
    for (int run = 0; run < 2; ++run) {
        EXPECT_EQ(history(64).shortfall(turn_with(1)), "");
        history(64).add({turn_with(100'000)});
    }
    EXPECT_EQ(history(64).shortfall(turn_with(60'000)), "");
    EXPECT_THAT(history(64).shortfall(turn_with(40'000)), HasSubstr("fell to 40000 req/s from the 100000"));
    EXPECT_EQ(history(1).shortfall(turn_with(40'000)), "");
    EXPECT_EQ(history(64, true).shortfall(turn_with(40'000)), "");
}

std::vector<Problem> problems_in(ServerResult& server, const Conditions& conditions) {
    std::vector<Problem> problems;
    summarize_turns(server, conditions, problems);
    return problems;
}

TEST(Rounds, DroppedTurnsAreLeftOutAndTooFewWithholdTheFigures) {
    const Conditions conditions{.load_threads = 1, .repeats = 3, .server_cpus = {1}, .load_cpus = {0}};
    ServerResult server{{.turns = {turn_with(100), turn_with(5, "a hog"), turn_with(300)}}};
    EXPECT_EQ(problems_in(server, conditions).at(0).code, ProblemCode::contaminated);
    EXPECT_EQ(value_of(server.metrics, Metric::requests_per_second), 200);
    EXPECT_EQ(server.valid_rounds, 2);
    EXPECT_EQ(server.attempted_rounds, 3);
    EXPECT_THAT(problems_in(server, conditions).at(0).message, HasSubstr("from the clean ones"));
    server.turns[2].worst_cpu = {.other_share = 0.08};
    EXPECT_THAT(problems_in(server, conditions).at(0).message, HasSubstr("p99 may still be the host's"));
    server.turns[0].contaminated = "a hog";
    EXPECT_THAT(problems_in(server, conditions).at(0).message, HasSubstr("withheld"));
    EXPECT_FALSE(value_of(server.metrics, Metric::requests_per_second));
}

TEST(Rounds, OneRoundOfWrkGivesAPercentileWithNoInterval) {
    ServerResult server{{.turns = {turn_with(100'000)}}};
    server.turns[0].latency_p99_us = 900;
    problems_in(server, {.load_threads = 1, .repeats = 1, .server_cpus = {1}, .load_cpus = {0}});
    const Figure& p99 = server.metrics.at(Metric::latency_p99_us);
    EXPECT_EQ(p99.value, 900);
    EXPECT_FALSE(p99.low || p99.high);
}

TEST(Rounds, ASaturatedGeneratorAnIdleReactorAndSurplusThreadsAreNamed) {
    const Conditions conditions{
        .threads = 2, .load_threads = 1, .repeats = 1, .server_cpus = {1}, .load_cpus = {0}};
    const auto problems_of = [&](std::vector<double> thread_cpu_ns, bool client_bound) {
        ServerResult server{{.turns = {{.requests = 1,
                                        .wall_ns = 1e9,
                                        .thread_cpu_ns = std::move(thread_cpu_ns),
                                        .client_bound = client_bound}}}};
        return Result{.problems = problems_in(server, conditions)};
    };
    EXPECT_THAT(problem(problems_of({9e8}, false), ProblemCode::imbalance), HasSubstr("90%, 0%"));
    EXPECT_THAT(problem(problems_of({5e8, 4e8}, false), ProblemCode::oversubscribed),
                ::testing::AllOf(HasSubstr("2 threads did the work on 1 CPU"), Not(HasSubstr("--threads"))));
    EXPECT_EQ(problem(problems_of({5e8, 4e8}, false), ProblemCode::imbalance), "");
    EXPECT_NE(problem(problems_of({}, true), ProblemCode::client_bound), "");
    EXPECT_TRUE(is_saturated(990ms, 1s, 2, 1));
    EXPECT_FALSE(is_saturated(800ms, 1s, 1, 1));
}

}  // namespace
}  // namespace layerbench::testing
