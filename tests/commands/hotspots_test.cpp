#include "harness/measure/profile/perf_access.hpp"

#include <unistd.h>

#include <algorithm>

#include "harness/measure/profile/perf.hpp"
#include "harness/measure/profile/stacks.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/tree.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

const std::string brief_profile = "hotspots --duration 400ms --repeats 1 --connections 8 ";

/// Skips where the kernel allows this user no perf events at all.
class Profiling : public ::testing::Test {
protected:
    void SetUp() override {
        const Outcome tried = workspace.shell("perf record -e cpu-clock:u -N -o /dev/null true");
        // Ubuntu may have none for this kernel.
        if (perf_package() == "linux-perf") {
            ASSERT_NE(tried.exit, 127) << "perf is missing: run scripts/install-packages test";
        }
        if (tried.exit != 0) GTEST_SKIP() << tried.err;
    }

    const Workspace workspace;
};

TEST_F(Profiling, APlantedCostGrowsTheRightBucketMost) {
    for (const auto& [cost, bucket] :
         std::map<std::string, std::string>{{"allocations=2000", "allocation"},
                                            {"copy-kb=1024", "strings and copying"},
                                            {"steps=30000", "application"}}) {
        const Outcome outcome =
            workspace.layerbench(brief_profile + server_option(specimen("costly"), "--base") +
                                 server_option(specimen("costly " + cost)));
        ASSERT_EQ(outcome.exit, 0) << outcome;
        auto changes = outcome.result.runs.at(0).comparisons.at(0).bucket_changes;
        std::erase_if(changes, [](const BucketChange& change) { return change.name == kernel_bucket; });
        EXPECT_EQ(changes.at(0).name, bucket) << outcome;
    }
}

TEST_F(Profiling, BeastsExampleGetsShortNamesAndFewUnknowns) {
    workspace.write("index.html", "Hello, World!");
    const Outcome outcome =
        workspace.layerbench("hotspots --duration 1s --repeats 2" +
                             server_option(specimen("http_server_async 127.0.0.1 {port} . 1")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    std::map<std::string, std::uint64_t> samples;
    std::uint64_t all = 0;
    for (const Bucket& bucket : outcome.server().hotspots.value().buckets) {
        all += samples[bucket.name] = bucket.samples;
        for (const HotFunction& function : bucket.functions) EXPECT_LT(function.name.size(), 200U);
    }
    EXPECT_LT(samples[unknown_bucket] * 20, all) << outcome;
    EXPECT_GT(samples["scheduler and executors"], 0U);
    EXPECT_EQ(workspace.shell("layerbench report ../result.json").out, outcome.out);
}

TEST_F(Profiling, AStrippedProgramIsUnknownAndStacksFold) {
    const Outcome stripped =
        workspace.layerbench(brief_profile + server_option(specimen("costly-stripped steps=30000")));
    EXPECT_EQ(stripped.server().hotspots.value().buckets.at(0).name, unknown_bucket) << stripped;

    workspace.write("rules.toml", "[[rule]]\nbucket = 'mine'\nfunctions = ['specimen::*']");
    const Outcome folded = workspace.layerbench(brief_profile + "--folded stacks --rules rules.toml" +
                                                server_option(specimen("costly steps=30000")));
    EXPECT_EQ(folded.server().hotspots.value().buckets.at(0).name, "mine") << folded;
    EXPECT_THAT(workspace.read("stacks"),
                ::testing::ContainsRegex(";main;specimen::serve;[^ ]*pay [0-9]+\n"));
}

TEST_F(Profiling, AServicesOwnLineComesFirstWithItsLibraryCallAndItsCaller) {
    // A headline needs ten stacks, and on a crowded host a second may give fewer.
    const Outcome outcome = workspace.layerbench(
        "hotspots --duration 4s --repeats 1 --connections 8 --path '/item?q=7' "
        "--header 'Connection: keep-alive' --html report.html" +
        server_option(specimen("store")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(outcome.out,
                ::testing::ContainsRegex(
                    "\n[^\n]* Statement [^\n]*store.cpp:[0-9]+, via [a-z_0-9A-Z]*sqlite3[^\n]*from item "));
    EXPECT_THAT(outcome.out.substr(0, outcome.out.find('\n')), HasSubstr("store.cpp:"));
    EXPECT_THAT(outcome.out, ::testing::AllOf(HasSubstr("databases"), HasSubstr("libpistache")));
    EXPECT_THAT(workspace.read("report.html"),
                ::testing::AllOf(HasSubstr("class=\"flame\""), HasSubstr(">Routes::onRequest</div>")));
}

TEST_F(Profiling, OffCpuNamesASleepAndNoIdleThread) {
    const Outcome outcome =
        workspace.layerbench(brief_profile + "--off-cpu" + server_option(specimen("waiting sleep-us=5000")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    const OwnCosts& waits = outcome.server().own_costs.at(CostBasis::waiting);
    if (waits.unavailable.starts_with("only the kernel")) {
        ASSERT_NE(::geteuid(), 0U) << "root may always look into the kernel";
        GTEST_SKIP() << waits.unavailable;
    }
    ASSERT_FALSE(waits.functions.empty()) << outcome;
    EXPECT_EQ(waits.functions[0].function, "back_off") << outcome;
    EXPECT_EQ(waits.functions[0].kind, "sleep");
    EXPECT_GT(waits.functions[0].per_request, 4e6);
    EXPECT_EQ(std::ranges::count(waits.functions, "call", &OwnCost::kind), 0) << outcome;
}

TEST_F(Profiling, PerfTakesNoSamplesWhileItIsPaused) {
    const Process busy{workspace.launch("exec " + specimen("costly alone=1000 work-us=1000"))};
    const ProcessTree tree = ProcessTree::below(busy.supervisor());
    const auto let_it_compute = [&] {
        for (const Duration until = tree.usage().cpu + 30ms; tree.usage().cpu < until;) pause_for(5ms);
    };
    let_it_compute();
    PerfRecording recording{stack_events(choose_perf_setup(Unwinding::dwarf), 1), tree.processes(), {}};
    recording.set_sampling(false);
    const double paused = perf_clock();
    let_it_compute();
    const double resumed = perf_clock();
    recording.set_sampling(true);
    let_it_compute();
    Weight all;
    for (const auto& [stack, weight] : parse_perf_script(recording.finish("time,period,event"), "deep"))
        all += weight;
    EXPECT_THAT(all.moments, ::testing::Contains(::testing::Gt(resumed)));
    EXPECT_THAT(all.moments,
                ::testing::Each(::testing::AnyOf(::testing::Lt(paused), ::testing::Gt(resumed))));
}

void put_failing_tool_first(const std::string& tool, Workspace& workspace) {
    workspace.write("bin/" + tool, "#!/bin/sh\necho 'Giving up' >&2; exit 1");
    workspace.must("chmod +x bin/" + tool);
    workspace.environment["PATH"].insert(0, workspace.path() / "bin:");
}

/// `head` has more options than `base`.
Outcome explained(const Workspace& workspace, const std::string& base, const std::string& head) {
    return workspace.layerbench("compare --checks timing --connections 4 --note idea" +
                                server_option(specimen("causes " + base), "--base") +
                                server_option(specimen("causes " + base + " " + head), "--head"));
}

TEST_F(Profiling, WhyNamesRareWorkAndNotTheInstructionsOfEachRequest) {
    const Outcome outcome = explained(workspace, "pads=100", "pads=200 compact=20000000");
    ASSERT_EQ(outcome.result.verdict, Verdict::worse) << outcome;
    const Why& why = outcome.result.runs.at(0).comparisons.at(0).why.value();
    ASSERT_EQ(why.basis, CostBasis::cpu) << outcome;
    EXPECT_EQ(why.changes.at(0).function, "compact_log") << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("It is rare work, on about 1 request in "));
    EXPECT_THAT(workspace.shell("layerbench journal").out, HasSubstr("compact_log"));
}

TEST(Why, WithoutPerfCompareNamesTheFunctionWhoseInstructionsGrew) {
    Workspace workspace;
    put_failing_tool_first("perf", workspace);
    const Outcome outcome = explained(workspace, "", "pads=100000");
    ASSERT_EQ(outcome.result.verdict, Verdict::worse) << outcome;
    const Why& why = outcome.result.runs.at(0).comparisons.at(0).why.value();
    ASSERT_EQ(why.basis, CostBasis::instructions) << outcome;
    EXPECT_EQ(why.changes.at(0).function, "pad_label");
    EXPECT_GT(why.changes[0].head - why.changes[0].base, 5 * 100'000);
    EXPECT_THAT(outcome.out, HasSubstr(" more instructions for each request in pad_label"));
}

TEST(Count, WhenValgrindGivesUpTheAdviceNamesTheFlagsThatItCannotRead) {
    Workspace workspace;
    put_failing_tool_first("valgrind", workspace);
    const Outcome outcome = workspace.layerbench("count" + server_option(specimen("costly")));
    EXPECT_THAT(outcome.figure(Metric::instructions_per_request).unavailable, HasSubstr("-gsplit-dwarf"))
        << outcome;
}

TEST(Hotspots, WithoutAWorkingPerfTheProfileIsUnavailable) {
    const Workspace workspace;
    workspace.write("bin/perf", "#!/bin/sh\necho 'No permission' >&2; exit 1");
    const std::string command = " " + shell_quote(built_file("bin/layerbench").string()) + " " +
                                brief_profile + server_option(specimen("costly"));
    const Outcome denied = workspace.shell("chmod +x bin/perf; PATH=$PWD/bin:$PATH" + command);
    EXPECT_EQ(denied.exit, 0);
    EXPECT_THAT(denied.out, ::testing::AllOf(HasSubstr("unavailable"), HasSubstr("perf_event_paranoid")));
    EXPECT_THAT(workspace.shell("PATH=/nowhere" + command).out,
                HasSubstr("apt-get install " + perf_package()));
    workspace.write("bin/perf", "#!/bin/sh\necho 'WARNING: perf not found for kernel 6.8.0-1' >&2; exit 2");
    EXPECT_THAT(workspace.shell("PATH=$PWD/bin:$PATH" + command).out,
                HasSubstr("not installed for this kernel"));
}

}  // namespace
}  // namespace layerbench::testing
