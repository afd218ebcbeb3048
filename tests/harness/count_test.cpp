#include <gmock/gmock.h>

#include <algorithm>

#include "harness/analysis/analyse.hpp"
#include "harness/measure/counts/counting.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

const Metric& instructions = Metric::instructions_per_request;

ServerResult count(const std::string& command, const CounterSet& counters = usual_counters(false),
                   bool sites = false) {
    Trial trial{command};
    ServerSamples server;
    take_counts(trial.launcher, trial.examine().subject, counters, server, trial.progress,
                {.with_sites = sites});
    return analyse({.servers = {server}}, {}).run.servers.at(0);
}

Figure allocations_of(const std::string& command) {
    return count(command, {Counter::allocations}).metrics.at(allocations);
}

TEST(Counts, PlantedCostsReadExactly) {
    const ServerResult bare = count(specimen("costly"));
    EXPECT_EQ(value_of(bare.metrics, allocations), 0);
    EXPECT_EQ(value_of(bare.metrics, syscalls), 3);

    const ServerResult planted = count(specimen("costly allocations=1 syscalls=1"));
    EXPECT_EQ(value_of(planted.metrics, allocations), 1);
    EXPECT_EQ(planted.metrics.at(allocations).steady, true);
    EXPECT_EQ(value_of(planted.metrics, Metric::loaded_allocations_per_request), 1);
    EXPECT_EQ(value_of(planted.metrics, Metric::allocated_bytes_per_request), 48);
    EXPECT_EQ(value_of(planted.metrics, Metric::unfreed_bytes_per_request), 0);
    EXPECT_EQ(value_of(planted.metrics, syscalls), 4);
    EXPECT_EQ(planted.syscalls.at("getppid"), 1);
}

TEST(Counts, TheCeilingReadsAnUploadInLargePieces) {
    if (sanitized) GTEST_SKIP() << "LeakSanitizer cannot run under strace";
    for (const std::string name : {"preformatted", "beast", "app"}) {
        Trial trial{bundled(name), [](Profile& p) {
                        p.request = {"POST", "/upload", {}, std::string(1 << 19, 'x')};
                    }};
        ServerSamples server;
        take_counts(trial.launcher, trial.examine().subject, {Counter::syscalls}, server, trial.progress);
        const double reads = analyse({.servers = {server}}, {}).run.servers.at(0).syscalls.at("recvfrom");
        EXPECT_GE(reads, 8) << name;
        EXPECT_LT(reads, 40) << name;
    }
}

TEST(Counts, OneAllocationInTenIsATenthAndALeakIsSeen) {
    EXPECT_EQ(allocations_of(specimen("costly allocate-every=10")).value, 0.1);
    EXPECT_EQ(value_of(count(specimen("costly leak-bytes=104"), {Counter::allocations}).metrics,
                       Metric::unfreed_bytes_per_request),
              104);
}

TEST(Counts, OneThatIsNotSteadySaysSo) {
    const Figure figure = allocations_of(specimen("costly allocate-every=7"));
    EXPECT_EQ(figure.steady, false);
    EXPECT_LT(figure.min, figure.max);
}

TEST(Counts, CoverThreadsAndForkedWorkersThatRunNoExitHooks) {
    const ServerResult single = count(specimen("faulty"));
    const ServerResult forked = count("sh -c \"" + specimen("faulty workers=2 ignore-term") + " & wait\"");
    EXPECT_GT(value_of(single.metrics, allocations), 0);
    EXPECT_EQ(value_of(forked.metrics, allocations), value_of(single.metrics, allocations));
    EXPECT_EQ(value_of(forked.metrics, syscalls), 2);
}

TEST(Counts, BackgroundWorkIsToldApartAndABusyPollerIsNotWaitedFor) {
    const Figure with_timer = allocations_of(specimen("costly allocations=2 job-period-ms=2"));
    EXPECT_GT(with_timer.background, 0);
    EXPECT_EQ(with_timer.at_least.value_or(*with_timer.value), 2);
    EXPECT_NEAR(*with_timer.value, 2, 0.5);
    const ServerResult poller = count(specimen("costly allocations=1 busy-poll"));
    EXPECT_EQ(value_of(poller.metrics, allocations), 1);
    EXPECT_THAT(poller.metrics.at(syscalls).unavailable, HasSubstr("never goes idle"));
}

TEST(Counts, WhatTheShimCannotSeeIsUnavailableAndNeverZero) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"costly-static", "static"},
        {"costly-own-malloc", "its own malloc"},
        {"costly-asan", "AddressSanitizer"},
        {"chores-own-new each=2", "its own operator new"},
        {"chores-own-new-stripped each=2", "a count of 0 proves nothing"},
        {"chores deep-library=libm.so.6", "RTLD_DEEPBIND"},
        {"chores worker=" + specimen("chores-static"), "a process that works on the requests did not load"}};
    for (const auto& [name, reason] : cases) {
        const Figure figure = allocations_of(specimen(name + " allocations=1"));
        EXPECT_FALSE(figure.value) << name;
        EXPECT_THAT(figure.unavailable, HasSubstr(reason));
    }
}

TEST(Counts, TheUsualOperatorNewIsSeenThoughItIsLinkedInAndSoIsAWorker) {
    EXPECT_EQ(allocations_of(specimen("chores-static-cpp each=2")).value, 2);
    EXPECT_EQ(allocations_of(specimen("chores-static-cpp")).value, 0);
    EXPECT_EQ(allocations_of(specimen("chores worker=") + specimen("chores")).value, 2);
}

TEST(Counts, OfAManagedRuntimeSayThatOnlyMallocIsCounted) {
    const std::string script =
        R"(use IO::Socket; $l = IO::Socket::INET->new(Listen => 9, LocalAddr => "127.0.0.1:$ENV{PORT}");
        while ($c = $l->accept) { print $c "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" if sysread $c, $_, 999; close $c })";
    EXPECT_THAT(count("perl -e " + shell_quote(script), {Counter::allocations})
                    .counts.at(Counter::allocations)
                    .caveat,
                HasSubstr("Only calls of malloc"));
}

TEST(Counts, TheUsersOwnPreloadIsKeptAndStillInEffect) {
    // jemalloc rounds 100 bytes up to 112, and glibc to 104.
    for (const std::string prefix : {"", "env "}) {
        const ServerResult server = count(
            prefix + "LD_PRELOAD=libjemalloc.so.2 " + specimen("costly leak-bytes=100 allocate-every=1"),
            {Counter::allocations});
        EXPECT_EQ(value_of(server.metrics, allocations), 2);
        EXPECT_EQ(value_of(server.metrics, Metric::unfreed_bytes_per_request), 112);
    }
}

TEST(Counts, InstructionsRepeatAndGrowWithTheWork) {
    const auto executed = [](const std::string& arguments) {
        return count(specimen("costly table-kb=1 " + arguments), {Counter::instructions})
            .metrics.at(instructions);
    };
    const Figure few = executed("lookups=100");
    ASSERT_TRUE(few.value) << few.unavailable;
    EXPECT_EQ(few.steady, true);
    EXPECT_NEAR(*few.value, std::round(*few.value), 1e-6);
    const double per_lookup = (*executed("lookups=1100").value - *few.value) / 1000;
    EXPECT_GE(per_lookup, 4);
    EXPECT_NEAR(per_lookup, std::round(per_lookup), 0.004);
}

TEST(Counts, WorkersThatChangeUserAreNotWaitedForUnderValgrind) {
    const Outcome outcome = Workspace{}.layerbench(
        "count --profile " + shell_quote(source_file("tests/data/nginx.toml").string()));
    const Figure& figure = outcome.figure(instructions);
    // nginx changes user only when root starts it.
    EXPECT_TRUE(::geteuid() == 0 ? figure.unavailable.find("changes user") != std::string::npos
                                 : figure.value > 1000)
        << outcome;
}

TEST(Counts, ValgrindTakesNoOptionsOfTheUsersAndDownloadsNothing) {
    const Workspace workspace;
    workspace.write(".valgrindrc", "--callgrind:collect-atstart=no\n");
    const auto counted = [&](const Environment& environment) {
        Trial trial{"echo \"urls=$DEBUGINFOD_URLS\" >seen; exec " + specimen("costly steps=1000"),
                    [&](Profile& p) {
                        p.server->folder = workspace.path();
                        p.server->environment = environment;
                    }};
        ServerSamples server;
        take_counts(trial.launcher, trial.examine().subject, {Counter::instructions}, server, trial.progress);
        return value_of(analyse({.servers = {server}}, {}).run.servers.at(0).metrics, instructions);
    };
    EXPECT_GT(counted({{"HOME", workspace.path()},
                       {"VALGRIND_OPTS", "--collect-atstart=no"},
                       {"DEBUGINFOD_URLS", "file://" + workspace.root().string()}}),
              2000);
    EXPECT_EQ(workspace.read("seen"), "urls=\n");
}

TEST(Counts, OperationsThatGoThroughIoUringAreCountedBesideTheSyscalls) {
    if (Workspace{}.shell(specimen("ringed only-try")).exit != 0) GTEST_SKIP() << "io_uring is denied here";
    const Metric operations = Metric::ring_operations_per_request;
    const ServerResult plain = count(specimen("ringed"), {Counter::syscalls});
    const ServerResult more = count(specimen("ringed more=3"), {Counter::syscalls});
    EXPECT_EQ(value_of(plain.metrics, operations), 2);
    EXPECT_EQ(value_of(more.metrics, operations), 5);
    EXPECT_EQ(value_of(more.metrics, syscalls), value_of(plain.metrics, syscalls));
    EXPECT_THAT(more.counts.at(Counter::syscalls).caveat, HasSubstr("io_uring"));
    EXPECT_FALSE(count(specimen("costly"), {Counter::syscalls}).metrics.contains(operations));
}

TEST(Counts, AMissingOrRefusedToolIsNoCrashOfTheServer) {
    Workspace workspace;
    workspace.write("tools/strace",
                    "#!/bin/sh\necho 'strace: ptrace: Operation not permitted' >&2\nexit 1\n");
    workspace.must("chmod +x tools/strace");
    workspace.environment["PATH"] = built_file("bin").string() + ":" + (workspace.path() / "tools").string();
    const Outcome outcome = workspace.layerbench("count" + server_option(specimen("costly")));
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(outcome.figure(syscalls).unavailable, HasSubstr("Operation not permitted"));
    EXPECT_THAT(outcome.figure(instructions).unavailable, HasSubstr("apt-get install valgrind"));
    EXPECT_THAT(outcome.json, HasSubstr(R"("instructions_per_request": {"value": null, "unavailable")"));
}

TEST(Sites, NameTheUsersLineAndAreHonestAboutAStrippedBinary) {
    const std::string source = *try_read(source_file("tests/specimens/costly.cpp"));
    const auto line =
        1 + std::ranges::count(source.substr(0, source.find("// The planted allocation.")), '\n');
    const auto sites =
        count(specimen("costly allocations=2 allocate-every=1"), {Counter::allocations}, true).sites;
    ASSERT_EQ(sites.size(), 2);
    EXPECT_THAT(sites[0].location, ::testing::EndsWith("costly.cpp:" + std::to_string(line)));
    EXPECT_EQ(sites[0].allocations_per_request, 2);
    EXPECT_THAT(sites[1].location, HasSubstr("costly.cpp:"));
    EXPECT_THAT(sites[1].via, HasSubstr("vector"));
    EXPECT_THAT(
        count(specimen("costly-stripped allocations=1"), {Counter::allocations}, true).sites.at(0).location,
        HasSubstr("costly-stripped+0x"));
}

}  // namespace
}  // namespace layerbench::testing
