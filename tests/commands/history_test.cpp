// What is asked of a repository's commits: searches, files laid over them, and layouts.

#include "harness/system/interrupt.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

class Commits : public ::testing::Test {
protected:
    void make_history(const std::string& arguments) const {
        workspace.must(shell_quote(source_file("tests/support/history").string()) + " " + arguments);
    }

    /// Only counts can move by so much. A busy host can sway the timings that go by the clock, and the CPU of
    /// one short life, so those have no vote.
    const std::string search =
        "bisect v1..main --checks timing,counts --margin 100% --connections 4 --max-time 4s --no-why "
        "--ignore throughput,latency,p99,sustained-cpu";
    Workspace workspace;
};

TEST_F(Commits, BisectFindsTheOneWithinAMergePastABrokenBuildAndAChangedReply) {
    make_history("5 1=reply 2=broken 4=merge:allocation");
    const std::string files = "find . -type f -printf '%p %T@\\n' | sort";
    const std::string before = workspace.shell(files).out;
    const Outcome outcome = workspace.layerbench(search);
    EXPECT_EQ(outcome.exit, 1) << outcome;
    ASSERT_EQ(outcome.result.changes.value().size(), 1) << outcome;
    const Change& change = outcome.result.changes->front();
    EXPECT_EQ(change.subject, "allocation") << outcome;
    EXPECT_EQ(change.commit + "\n", workspace.shell("git rev-parse topic-4~").out);
    EXPECT_EQ(change.metrics.at(Metric::allocations_per_request).difference, 1);
    EXPECT_THAT(outcome.out,
                ::testing::AllOf(HasSubstr("audit.cpp:5"), HasSubstr("broken: it does not build")));
    EXPECT_EQ(workspace.shell(files).out, before);
    EXPECT_EQ(workspace.shell("layerbench report ../result.json").out, outcome.out);
    EXPECT_THAT(workspace.shell("layerbench report ../result.json --format html").out, HasSubstr("<svg"));
}

TEST_F(Commits, ASearchThatWasInterruptedBuildsNothingTwice) {
    make_history("4 4=allocation");
    // The fourth build stops the search, once.
    workspace.write("../build",
                    "make -s; cat version.cpp >>\"$LOG\"; [ $(wc -l <\"$LOG\") != 4 ] || sleep 200");
    workspace.environment.insert({{"LOG", workspace.root() / "log"}, {"BUILD", workspace.root() / "build"}});
    const std::string command = search + " --build 'sh \"$BUILD\"'";
    {
        const Process first{workspace.launch("exec layerbench " + command)};
        for (int i = 0;
             i < 2000 && std::ranges::count(try_read(workspace.root() / "log").value_or(""), '\n') < 4; ++i)
            pause_for(100ms);
    }
    const Outcome outcome = workspace.layerbench(command);
    ASSERT_EQ(outcome.result.changes.value().size(), 1) << outcome;
    EXPECT_EQ(outcome.result.changes->front().subject, "allocation") << outcome;
    EXPECT_EQ(workspace.shell("tr -dc 0-9 <../log").out, "04233");
}

TEST_F(Commits, ADefaultThatCMakeWouldHaveKeptIsStillBlamed) {
    workspace.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(shop NONE)\nset(COUNT 0 CACHE STRING count)\n"
        "file(WRITE ${CMAKE_BINARY_DIR}/costs allocations=${COUNT})\n");
    workspace.must(R"(git init -qb main; git add .; git commit -qm first; git tag v1
        for subject in one two three; do
            [ $subject != three ] || sed -i 's/COUNT 0/COUNT 1/' CMakeLists.txt
            git commit -qa --allow-empty -m $subject
        done
        git commit -q --allow-empty -m four; git commit -q --allow-empty -m five)");
    const Outcome outcome = workspace.layerbench(search + " --build 'cmake -B build'" +
                                                 server_option(specimen("costly $(cat build/costs)")));
    ASSERT_EQ(outcome.result.changes.value().size(), 1) << outcome;
    EXPECT_EQ(outcome.result.changes->front().subject, "three");
}

TEST_F(Commits, AFileThatOldOnesLackIsSuggestedAndLaidOverThem) {
    make_history("1 1=allocation");
    workspace.write("bench/build.sh", "make -s");
    const std::string compare = "compare --git v1..main --checks counts --no-why --build 'sh bench/build.sh'";
    EXPECT_THAT(workspace.layerbench(compare).err, HasSubstr("add --with bench"));
    const Outcome outcome = workspace.layerbench(compare + " --with bench");
    EXPECT_EQ(outcome.contrast(Metric::allocations_per_request).difference, 1) << outcome;
    EXPECT_EQ(workspace.layerbench(compare + " --with ../outside").exit, 2);
}

TEST_F(Commits, EachPairRunsInALayoutOfItsOwn) {
    make_history("1 1=parse+400000");
    const Outcome outcome = workspace.layerbench(
        "compare --git v1..main --layouts 4 --checks timing --no-why --connections 4 "
        "--server 'cksum <server >>\"$TMPDIR/../{side}\"; exec ./server'");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_GE(std::stoi(workspace.shell("sort -u ../head | wc -l").out), 3) << outcome;
}

TEST_F(Commits, ARangeThatHoldsNoneIsRefused) {
    make_history("1");
    EXPECT_THAT(workspace.shell("layerbench bisect main..v1").err, HasSubstr("with the older one first"));
    EXPECT_EQ(workspace.shell("layerbench bisect v0..main").exit, 2);
}

}  // namespace
}  // namespace layerbench::testing
