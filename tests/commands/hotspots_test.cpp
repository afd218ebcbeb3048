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
        ASSERT_NE(tried.exit, 127) << "perf is missing: run scripts/install-packages test";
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
    EXPECT_THAT(workspace.read("stacks"), ::testing::ContainsRegex(";main;specimen::[a-zA-Z:;]+ [0-9]+\n"));
}

TEST(Hotspots, WithoutAWorkingPerfTheProfileIsUnavailable) {
    const Workspace workspace;
    workspace.write("bin/perf", "#!/bin/sh\necho 'No permission' >&2; exit 1");
    const std::string command = " " + shell_quote(built_file("bin/layerbench").string()) + " " +
                                brief_profile + server_option(specimen("costly"));
    const Outcome denied = workspace.shell("chmod +x bin/perf; PATH=$PWD/bin:$PATH" + command);
    EXPECT_EQ(denied.exit, 0);
    EXPECT_THAT(denied.out, ::testing::AllOf(HasSubstr("unavailable"), HasSubstr("perf_event_paranoid")));
    EXPECT_THAT(workspace.shell("PATH=/nowhere" + command).out, HasSubstr("apt-get install linux-perf"));
}

}  // namespace
}  // namespace layerbench::testing
