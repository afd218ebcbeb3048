// Verdicts here rest on differences too large for a busy host to hide. Fine ones are benchmarks.

#include <gmock/gmock.h>

#include "harness/output/format.hpp"
#include "harness/system/listeners.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

Outcome compare(const Workspace& workspace, const std::string& base, const std::string& head,
                const std::string& options) {
    return workspace.layerbench("compare --no-why --connections 4" + server_option(specimen(base), "--base") +
                                server_option(specimen(head), "--head") + options);
}

const RotationPlan& plan_of(const Outcome& outcome) {
    return outcome.result.runs.at(0).plan.value();
}

TEST(Compare, ADearerHeadIsWorseAndTheJournalKeepsFailuresToo) {
    const Workspace workspace;
    const Outcome outcome = compare(workspace, "costly work-us=20", "costly work-us=200 allocations=1",
                                    "--max-time 60s --checks timing,counts --note 'a \"quoted\" idea'");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_EQ(outcome.result.verdict, Verdict::worse);
    EXPECT_GT(outcome.contrast(Metric::cpu_ns_per_request).interval().value().low, 2);
    EXPECT_EQ(outcome.contrast(Metric::allocations_per_request).difference, 1);
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex("Call sites that changed:\n.*\n +\\+1 .*costly.cpp:[0-9]+"));
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex("\nMetric: CPU[^\n]*\nMethod: [^\n]*\nDecision: [^\n]*Revert.\n$"));

    const Outcome less =
        compare(workspace, "faulty body=all,the,work", "faulty body=all", "--note 'do less'");
    EXPECT_EQ(less.exit, 3) << less;
    EXPECT_FALSE(less.result.verdict);
    EXPECT_THAT(problem(less.result, ProblemCode::replies_differ), HasSubstr("--allow-different-reply"));
    EXPECT_THAT(workspace.shell("layerbench journal").out,
                ::testing::ContainsRegex("worse +a \"quoted\" idea\n.*\n.*invalid +do less\n +No verdict: "
                                         "head did not do the same work as base \\(replies-differ\\)\\.\n$"));
}

TEST(Compare, ACheaperHeadIsBetter) {
    const Outcome outcome = compare(Workspace{}, "costly work-us=200 sleep-us=20000", "costly",
                                    "--max-time 60s --checks timing,counts");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(outcome.result.verdict, Verdict::better);
    for (const Metric latency : {Metric::unloaded_latency_p50_us, Metric::latency_p50_us})
        EXPECT_LT(outcome.contrast(latency).ratio().value(), 1) << outcome;
    EXPECT_THAT(outcome.out,
                HasSubstr("better. Keep. That covers CPU, speed and counts, over a process's first"));
}

TEST(Compare, EqualServersAreTheSameEvenUnderStrict) {
    const Outcome outcome =
        compare(Workspace{}, "costly work-us=50", "costly work-us=50",
                "--margin 10% --max-time 200s --strict --checks timing,counts --ignore throughput,latency");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(outcome.result.verdict, Verdict::same);
    EXPECT_THAT(outcome.out, HasSubstr("): same. It costs nothing"));
}

TEST(Compare, AHeadWhoseRepliesChangeUnderLoadIsNoSpeedUp) {
    const Workspace workspace;
    for (const auto& [head, lack] :
         {std::pair{"etag-until=30", "the header etag"},
          {"etag-until=9999999 change-after=30 changed=error", "the word \"hello\""}}) {
        const Outcome outcome = compare(workspace, "faulty ids etag-until=9999999",
                                        std::string{"faulty ids "} + head, "--max-time 1s");
        EXPECT_EQ(outcome.exit, 3) << outcome;
        EXPECT_THAT(problem(outcome.result, ProblemCode::replies_differ), HasSubstr(lack));
    }
}

TEST(Compare, AHeadThatReadsRequestsAndNeverAnswersThemIsNoSpeedUp) {
    const Workspace workspace;
    workspace.write("layerbench.toml", "request = { method = 'POST', body = 'x' }");
    const Outcome outcome = compare(workspace, "faulty", "faulty swallow-every=3", "--max-time 1s");
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::replies_differ), HasSubstr("without a reply"));
    EXPECT_THAT(problem(outcome.result, ProblemCode::resent),
                HasSubstr("POST may have been carried out twice"));
}

TEST(Compare, RunningOutOfTimePassesOnlyWhatIsShownToBeNearlyAsGood) {
    const Workspace workspace;
    const Outcome close =
        compare(workspace, "costly cpu-us=300", "costly cpu-us=300",
                "--checks timing --max-time 15s --margin 0.1% --ignore throughput,latency,p99");
    const Interval cpu = close.contrast(Metric::cpu_ns_per_request).interval().value();
    EXPECT_LT(cpu.high, 1.1) << close;
    EXPECT_EQ(close.exit, 0) << close;
    const std::string slow = "faulty slow-every=1 slow-ms=400";
    const Outcome open = compare(workspace, slow, slow, "--checks timing --max-time 1s");
    EXPECT_EQ(open.result.verdict, Verdict::inconclusive);
    EXPECT_EQ(open.exit, 4) << open;
    // Each argument costs this specimen some CPU, so both sides have one.
    const Outcome strict = compare(workspace, "faulty body=first", "faulty body=other",
                                   "--max-time 1s --strict --allow-different-reply --margin 0.1%");
    EXPECT_EQ(strict.exit, 4) << strict;
    EXPECT_THAT(strict.out, HasSubstr("replies differ"));
}

TEST(Compare, MaxTimeHoldsForAServerThatNeverAnswersAndProgressGoesOn) {
    const Outcome outcome =
        compare(Workspace{}, "faulty slow-every=1 slow-ms=600000", "faulty", "--max-time 1s --timeout 10m");
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::not_measured),
                HasSubstr("--max-time ran out while base"));
    EXPECT_GE(std::ranges::count(outcome.err, '\n'), 4);
}

TEST(Compare, ChecksChoosesWhetherToCount) {
    const Workspace workspace;
    const Outcome timed =
        compare(workspace, "costly", "costly allocations=1", "--max-time 1s --checks timing");
    EXPECT_TRUE(timed.contrast(Metric::cpu_ns_per_request).paired) << timed;
    EXPECT_TRUE(timed.server("head").counts.empty());
    const Outcome counted = compare(workspace, "costly", "costly allocations=1", "--checks counts");
    EXPECT_EQ(counted.result.verdict, Verdict::worse) << counted;
    EXPECT_TRUE(counted.server("head").rotations.empty());
}

TEST(Compare, ASideThatPollsIsStoppedAtRestAndIsNoGain) {
    const Outcome outcome = compare(Workspace{}, "costly", "costly busy-poll", "--checks timing");
    EXPECT_THAT(problem(outcome.result, ProblemCode::background_work),
                HasSubstr("stopped whenever it had no load"));
    EXPECT_EQ(outcome.contrast(Metric::cpu_ns_per_request).verdict, Verdict::worse) << outcome;
}

TEST(Compare, AnExclusiveServerOnAFixedPortTakesTurns) {
    const Workspace workspace;
    workspace.write("layerbench.toml", "server.exclusive = true");
    const std::string fixed = "costly port=" + std::to_string(free_port());
    const Outcome outcome = compare(workspace, fixed, fixed, "--max-time 1s --duration 100ms");
    EXPECT_TRUE(plan_of(outcome).alone) << outcome;
    EXPECT_EQ(outcome.contrast(Metric::cpu_ns_per_request).method, Method::turns);
    EXPECT_THAT(problem(outcome.result, ProblemCode::by_turns), HasSubstr("resolve far less"));
}

TEST(Compare, WhatACpuQuotaCutIntoGivesNoRateOrLatencyButStillItsCpu) {
    if (sanitized) GTEST_SKIP() << "nothing can be preloaded before the sanitizer";
    Workspace workspace;
    workspace.environment["LD_PRELOAD"] = built_file("specimens/libthrottling.so");
    const Outcome outcome = compare(workspace, "costly", "costly", "--checks timing --max-time 2s");
    EXPECT_THAT(problem(outcome.result, ProblemCode::contaminated), HasSubstr("CPU quota")) << outcome;
    EXPECT_TRUE(outcome.figure(Metric::sustained_cpu_ns_per_request, "head").value);
    for (const Metric metric : {Metric::requests_per_second, Metric::latency_p50_us, Metric::latency_p99_us})
        EXPECT_FALSE(outcome.figure(metric, "head").value) << metric->key;
}

TEST(Calibrate, ReportsErrorRatesFromRealPairs) {
    if (sanitized) GTEST_SKIP() << "its thousands of simulations take minutes without optimization";
    const Outcome outcome = Workspace{}.layerbench("calibrate --max-time 3s");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_GT(outcome.result.calibration.value().pair_deviation, 0);
    const std::string measured =
        format_change(outcome.contrast(Metric::cpu_ns_per_request, "planted").ratio().value());
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex("planted +\\+4.0% +" + replace_all(measured, "+", "\\+")));
    EXPECT_THAT(outcome.server("planted").command, HasSubstr("--extra-cpu 4"));
    EXPECT_THAT(outcome.out, HasSubstr("equal servers called worse or better"));
}

/// A repository whose "build" copies a script's arguments out of a file and a submodule.
class Git : public ::testing::Test {
protected:
    void SetUp() override {
        workspace.write(
            "layerbench.toml",
            "[server]\nbuild = '''cat options library/options extra-* >built 2>/dev/null; echo {side} >>" +
                shell_quote((workspace.root() / "builds").string()) + "'''\ncommand = '''" +
                specimen("costly $(cat built)") + "'''\n[load]\nconnections = 4\n");
        workspace.must(
            "git init -q ../library; cd ../library; echo syscalls=1 >options; git add .; git commit -qm "
            "library; cd - >/dev/null\n"
            "git init -q; git -c protocol.file.allow=always submodule -q add ../library library\n"
            "echo built >.gitignore; echo allocations=1 >options; git add .; git commit -qm first\n"
            "echo allocations=2 >options; git commit -qam second");
    }

    [[nodiscard]] std::string state() const {
        return workspace.shell("find . -type f -printf '%p %T@\\n' | sort").out;
    }

    Workspace workspace;
};

TEST_F(Git, ABareCompareJudgesTheWorkingTreeAndNeverTouchesIt) {
    workspace.must(
        "echo allocations=5 >options; echo syscalls=3 >library/options; echo leak-bytes=8 >extra-untracked");
    const std::string before = state();
    for (int i = 0; i < 2; ++i) {
        const Outcome outcome = workspace.layerbench("compare --checks counts");
        EXPECT_EQ(outcome.figure(Metric::allocations_per_request, "base").value, 2) << outcome;
        EXPECT_EQ(outcome.figure(Metric::allocations_per_request, "head").value, 6);
        EXPECT_EQ(outcome.contrast(Metric::syscalls_per_request).difference, 2);
    }
    EXPECT_EQ(state(), before);
    EXPECT_EQ(workspace.read("../builds"), "base\nhead\nhead\n");
}

TEST_F(Git, ComparesTwoCommitsWithTheirSubmodules) {
    workspace.must("echo allocations=9 >options");
    const Outcome outcome = workspace.layerbench("compare --checks counts --git HEAD~1..HEAD" +
                                                 server_option(specimen("costly $(cat {checkout}/built)")));
    EXPECT_EQ(outcome.contrast(Metric::allocations_per_request).difference, 1) << outcome;
    EXPECT_EQ(outcome.figure(Metric::syscalls_per_request, "base").value, 4);
    EXPECT_THAT(outcome.server("base").revision, HasSubstr("first"));
}

TEST_F(Git, EachSideIsBuiltAndRunAsItsOwnFileSays) {
    const auto commit = [&](const std::string& server) {
        workspace.write("layerbench.toml", "\xEF\xBB\xBFload.connections = 4\n[server]\n" + server);
        workspace.must("git add -A; git commit -qm change");
    };
    workspace.write("old.in", "allocations=1");
    commit("template = 'old.in'\nbuild = 'echo syscalls=1 >built'\ncommand = '''" +
           specimen("costly $(cat built {config})") + "'''");
    workspace.must("rm old.in");
    commit("env.MORE = '4'\nbuild = 'echo syscalls=3 >built'\ncommand = '''" +
           specimen("costly $(cat built) allocations=$MORE") + "'''");
    workspace.write("layerbench.toml", "load.connections = 4\nserver.command = 'false'");
    const Outcome outcome = workspace.layerbench("compare --checks counts --no-why --git HEAD~1..HEAD");
    EXPECT_EQ(outcome.contrast(Metric::allocations_per_request).difference, 3) << outcome;
    EXPECT_EQ(outcome.contrast(Metric::syscalls_per_request).difference, 2);
    EXPECT_THAT(outcome.out, HasSubstr("differ in [server]"));

    commit("comand = 'false'");
    commit("command = 'false'");
    EXPECT_THAT(workspace.layerbench("compare --git HEAD~1..").err,
                ::testing::ContainsRegex("in base \\([0-9a-f]+ change\\), layerbench.toml:3: server.comand"));
}

TEST_F(Git, FailuresComeWithTheirRemedy) {
    const Outcome broken = workspace.layerbench("compare --build 'echo no compiler; exit 7'");
    EXPECT_EQ(broken.exit, 3);
    EXPECT_THAT(broken.err, ::testing::AllOf(HasSubstr("status 7"), HasSubstr("| no compiler")));

    workspace.must("cp " + specimen("costly") + " built");
    const Outcome own = workspace.layerbench(
        "compare" + server_option(shell_quote((workspace.path() / "built").string())) + "--build true");
    EXPECT_THAT(problem(own.result, ProblemCode::not_measured), HasSubstr("in your checkout")) << own;

    const std::string outside = shell_quote((workspace.root() / "installed").string());
    const Outcome shared = workspace.layerbench(
        "compare" + server_option(outside) + server_option("cp " + specimen("costly ") + outside, "--build"));
    EXPECT_THAT(problem(shared.result, ProblemCode::not_measured), HasSubstr("one build replaces the other"))
        << shared;

    const Outcome shallow = workspace.shell(
        "git clone -q --depth 1 \"file://$PWD\" ../shallow; cd ../shallow; layerbench compare --git "
        "HEAD~1..");
    EXPECT_EQ(shallow.exit, 2);
    EXPECT_THAT(shallow.err, HasSubstr("git fetch --unshallow"));
}

}  // namespace
}  // namespace layerbench::testing
