// The gate on servers that also work by the clock, and on projects that must be built first.

#include <gmock/gmock.h>

#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

class GateWithChores : public ::testing::Test {
protected:
    void SetUp() override { budget("allocations_per_request = 3"); }

    void budget(const std::string& lines) {
        workspace.write("layerbench-budgets.toml", "[profiles.default.app]\n" + lines + "\n");
    }

    static std::string gate_on(const std::string& arguments) {
        return "gate --connections 4" + server_option(specimen(arguments));
    }

    [[nodiscard]] Outcome gate(const std::string& arguments, const std::string& options = "") const {
        return workspace.layerbench(gate_on(arguments) + options);
    }

    Workspace workspace;
};

TEST_F(GateWithChores, ChoresThatAreDoneOnlyWhenIdleAreNotSubtracted) {
    // A busy host leaves it idle for 10 ms now and then, and such chores would pass for the requests' work.
    const Outcome outcome = gate("chores each=4 every=7 burst=1 idle-ms=100 when-idle=1000");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_NEAR(outcome.figure(allocations).value.value(), 4 + 1.0 / 7, 1e-6);
    EXPECT_GT(outcome.figure(allocations).background, 0);
}

TEST_F(GateWithChores, ARareBurstIsMetAndNeverReadsAsAnExactCountWithoutIt) {
    const Outcome outcome = gate("chores each=3 every=1000 burst=50000");
    // A host that is very busy may leave too little time to see it three times over.
    const Figure& figure = outcome.figure(allocations);
    EXPECT_NEAR(figure.value.value(), 53, figure.at_least ? 40 : 1e-6) << outcome;
    EXPECT_EQ(outcome.result.verdict, figure.at_least ? Verdict::inconclusive : Verdict::worse);
}

TEST_F(GateWithChores, ATimerFailsNoUnchangedServer) {
    budget("allocations_per_request = 3\nsyscalls_per_request = 6");
    const Outcome outcome = gate("chores each=3 chores-call tick-ms=1000 each-tick=300");
    EXPECT_EQ(outcome.result.verdict, Verdict::same) << outcome;
    EXPECT_EQ(outcome.figure(allocations).value, 3);
    EXPECT_EQ(outcome.figure(syscalls).value, 6);
}

TEST_F(GateWithChores, ABusyTimerWidensNoBudget) {
    const Outcome update = gate("chores each=3 tick-ms=100 each-tick=1000", "--update");
    EXPECT_THAT(workspace.read("layerbench-budgets.toml"), HasSubstr("allocations_per_request = 3\n"))
        << update;
    EXPECT_EQ(gate("chores each=4 tick-ms=100 each-tick=1000").exit, 1);
}

TEST_F(GateWithChores, WorkThatIsLeftToATimerCounts) {
    budget("allocations_per_request = 3\nallocations_per_connection = 0");
    const Outcome outcome = gate("chores each=3 tick-ms=100 deferred=2");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_NEAR(outcome.figure(Metric::loaded_allocations_per_request).value.value(), 5, 0.1);
    EXPECT_EQ(outcome.figure(Metric::allocations_per_connection).value, 0);
    EXPECT_NEAR(outcome.figure(allocations).value.value(), 5, 0.1);
}

TEST_F(GateWithChores, ACountThatRisesOnlyUnderLoadIsAFindingAndThenABudget) {
    const Outcome outcome = gate("chores each=3 in-a-crowd=2");
    EXPECT_EQ(outcome.result.verdict, Verdict::inconclusive) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::load_differs),
                HasSubstr("5.00 allocations, against 3.00"));
    budget("loaded_allocations_per_request = '3 ± 0.5'");
    EXPECT_EQ(gate("chores each=3 in-a-crowd=2").exit, 1);
}

TEST_F(GateWithChores, ALimitOnFilesCutsNoCountShort) {
    budget("syscalls_per_request = 3");
    const Outcome outcome = workspace.shell("ulimit -f 60; layerbench " + gate_on("chores syscalls=2"));
    EXPECT_THAT(outcome.out, HasSubstr("measured 5, budget 3")) << outcome;
}

TEST_F(GateWithChores, AToolsOutputThatEndsEarlyIsAFailureOfLayerbench) {
    workspace.write("tools/strace", R"(#!/bin/bash
        log=$6; shift 6; exec /usr/bin/strace -f -qq -e raw=all -o >(head -c 30000 >"$log"; cat >/dev/null) "$@")");
    workspace.write("tools/vgdb",
                    "#!/bin/sh\n/usr/bin/vgdb \"$@\"; truncate -s 300 \"$TMPDIR\"/*/dump.*.*\n");
    workspace.must("chmod +x tools/*");
    for (const std::string metric : {"syscalls", "instructions"}) {
        budget(metric + "_per_request = 3");
        const Outcome outcome =
            workspace.shell("PATH=\"$PWD/tools:$PATH\" layerbench " + gate_on("chores syscalls=2"));
        EXPECT_EQ(outcome.exit, 5) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("would be too low"));
    }
}

TEST_F(GateWithChores, ANoisySyscallHidesNoNewOne) {
    budget("syscalls_per_request = 0");
    const Outcome update = gate("notes folder={dir}", "--update");
    ASSERT_EQ(update.exit, 0) << update;
    const Outcome more = workspace.layerbench(
        "gate --connections 4" + server_option("PLANT=syscall LD_PRELOAD=" + specimen("libplant.so ") +
                                               specimen("notes folder={dir}")));
    EXPECT_EQ(more.exit, 1) << more;
    EXPECT_THAT(more.out, HasSubstr("getppid: measured 1, budget 0."));
}

TEST(GateOnAProject, AFirstUpdateCoversEveryProfileAndLaterRunsNameThoseWithNoBudget) {
    const Workspace workspace;
    const std::string project = "load.connections = 4\nserver.command = '''" + specimen("chores") +
                                "'''\n[profiles.search]\nrequest.path = '/search'\n";
    workspace.write("layerbench.toml", project);
    EXPECT_EQ(workspace.layerbench("gate --update --max-time 1s").result.runs.size(), 2);
    EXPECT_THAT(workspace.read("layerbench-budgets.toml"), HasSubstr("[profiles.search.app]"));
    workspace.write("layerbench-budgets.toml", "[profiles.default.app]\nallocations_per_request = 0");
    const Outcome later = workspace.layerbench("gate");
    EXPECT_EQ(later.exit, 0) << later;
    EXPECT_THAT(later.out, HasSubstr("gate --update --profile search"));
}

TEST(GateOnAProject, InitMakesEveryCommandBuildFirstAndWithoutThatAnOldBinaryIsPointedOut) {
    const Workspace workspace;
    workspace.must("touch shop.cpp; layerbench init --server ./shop" +
                   server_option("cp " + specimen("chores shop"), "--build"));
    const std::string edit = "touch -d '1 hour ago' shop; layerbench doctor --profile default";
    EXPECT_THAT(workspace.shell(edit + "; find shop -mmin -30").out,
                ::testing::AllOf(::testing::EndsWith("\nshop\n"), Not(HasSubstr("older"))));
    workspace.must("sed -i /build_first/d layerbench.toml");
    EXPECT_THAT(workspace.shell(edit).out, HasSubstr("shop is older than shop.cpp"));
    workspace.write("layerbench.toml",
                    "[server]\ncommand = './shop'\nbuild = 'echo no compiler; false'\nbuild_first = true");
    const Outcome broken = workspace.layerbench("count");
    EXPECT_EQ(broken.exit, 3);
    EXPECT_THAT(broken.err, HasSubstr("| no compiler"));
}

}  // namespace
}  // namespace layerbench::testing
