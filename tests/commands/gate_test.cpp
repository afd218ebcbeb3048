#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

class Gate : public ::testing::Test {
protected:
    Outcome gate(const std::string& arguments, const std::string& options = "") {
        return workspace.layerbench("gate" + server_option(specimen(arguments)) + options);
    }

    void budget(const std::string& lines) {
        workspace.write("layerbench-budgets.toml", "[profiles.default.app]\n" + lines + "\n");
    }

    Workspace workspace;
};

TEST_F(Gate, APlantedAllocationTurnsItRedAndIsToldWhere) {
    ASSERT_EQ(gate("costly allocate-every=1", "--update --max-time 3s").exit, 0);
    workspace.must("sed -i /^cpu_ns/d layerbench-budgets.toml");
    EXPECT_EQ(gate("costly allocate-every=1").exit, 0);

    workspace.environment["GITHUB_STEP_SUMMARY"] = "summary.md";
    const Outcome red = gate("costly allocate-every=1 allocations=1");
    const std::string source = *try_read(source_file("tests/specimens/costly.cpp"));
    const auto line =
        1 + std::ranges::count(source.substr(0, source.find("// The planted allocation.")), '\n');
    EXPECT_EQ(red.exit, 1) << red;
    EXPECT_THAT(red.out, HasSubstr("app is over budget in allocations_per_request: measured 2, budget 1."));
    EXPECT_EQ(red.result.runs.at(0).checks.at(0).sites.size(), 1);
    for (const std::string& text : {red.out, workspace.read("summary.md")})
        EXPECT_THAT(text, HasSubstr("costly.cpp:" + std::to_string(line)));
    EXPECT_THAT(workspace.read("summary.md"), HasSubstr("| app | allocations | 1 | 2 | OVER |"));

    EXPECT_THAT(gate("costly").out, HasSubstr("2 improved: tighten with --update"));
}

TEST_F(Gate, AFirstUpdateHoldsCpuTooSoThatAFarDearerCommandFails) {
    const std::string options = "--connections 4 --max-time 3s";
    const Outcome update = gate("costly cpu-us=200", options + " --update");
    ASSERT_EQ(update.exit, 0) << update;
    budget(workspace.shell("grep ^cpu_ns layerbench-budgets.toml").out);
    EXPECT_EQ(gate("costly cpu-us=200", options).exit, 0);
    const Outcome dearer = gate("costly cpu-us=2000", "--connections 4 --max-time 30s");
    EXPECT_EQ(dearer.exit, 1) << dearer;
    EXPECT_THAT(dearer.out, HasSubstr("over budget in cpu_ns_per_request"));
}

TEST_F(Gate, ZeroHoldsAndAnUnsteadyCountGetsATolerance) {
    budget("allocations_per_request = 0 # none\ncpu_ns_per_request = '9 * beast'");
    const Outcome update = gate("costly allocate-every=7", "--update");
    EXPECT_THAT(workspace.read("layerbench-budgets.toml"),
                ::testing::ContainsRegex("= \"0.14 ± [0-9.]+\" # none\ncpu_ns_per_request = '9 \\* beast'"))
        << update;
    EXPECT_THAT(update.out, HasSubstr("nor checks a budget of time: app's cpu_ns_per_request"));
    budget("allocations_per_request = 0");
    EXPECT_EQ(gate("costly").exit, 0);
    const Outcome one = gate("costly allocations=1");
    EXPECT_EQ(one.exit, 1);
    EXPECT_THAT(lowered(one.json), Not(::testing::ContainsRegex(": -?(nan|inf)")));
}

TEST_F(Gate, StepsAndTimingsAreHeldAgainstBeast) {
    budget("syscalls_per_request = 'beast'\ncpu_ns_per_request = '1.10 * beast'");
    const Outcome outcome = gate("costly syscalls=9 work-us=3000", "--connections 2 --max-time 15s");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    for (const BudgetCheck& check : outcome.result.runs.at(0).checks)
        EXPECT_EQ(check.status, CheckStatus::over) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("getppid 9"));
    EXPECT_THAT(outcome.out, HasSubstr("with --update, and raise each budget of time"));
}

TEST_F(Gate, NeverPassesForWantOfSomethingToCompare) {
    EXPECT_THAT(gate("costly").err, HasSubstr("does not exist"));
    workspace.write("layerbench-budgets.toml", "");
    EXPECT_EQ(gate("costly").exit, 2);
    budget("allocations_per_request = 9\n[profiles.json.app]\nallocations_per_request = 9");
    EXPECT_THAT(gate("costly", "--profile json").err, HasSubstr("\"default\", which this run leaves out"));
    budget("allocations_per_request = 9\n[profiles.default.workload]\nconnections = 8");
    EXPECT_THAT(gate("costly").err, HasSubstr("connections was \"8\" and is now \"64\""));
    budget("allocations_per_request = 9");
    const Outcome unmeasured = gate("costly-static");
    EXPECT_EQ(unmeasured.exit, 3);
    EXPECT_FALSE(unmeasured.result.valid);
}

TEST_F(Gate, InstructionsFromAnotherToolchainAreNotComparable) {
    budget("instructions_per_request = 1\n[profiles.default.toolchain]\ncpu = 'Z80'");
    const Outcome outcome = gate("costly", "--strict");
    EXPECT_EQ(outcome.exit, 4) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::not_comparable), HasSubstr("cpu was \"Z80\""));
}

TEST_F(Gate, CatchesAnAllocationInTheLoopThatAppSharesWithBeast) {
    if (sanitized) GTEST_SKIP() << "the bundled servers' allocations cannot be counted under a sanitizer";
    ASSERT_EQ(workspace.layerbench("gate --update --max-time 1s").exit, 0);
    // The same build, but for its bundled servers.
    workspace.must("mkdir -p planted/bin; cp -r " + shell_quote(built_file("lib").string()) + " " +
                   shell_quote(built_file("share").string()) +
                   " planted; cp \"$(command -v layerbench)\" planted/bin; cp " +
                   specimen("layerbench-server-allocating") + " planted/bin/layerbench-server");
    const Outcome outcome = workspace.shell("planted/bin/layerbench gate --max-time 1s");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_THAT(outcome.out,
                ::testing::AllOf(HasSubstr("beast is over budget"), HasSubstr("app is over budget"),
                                 HasSubstr("allocating_connection.cpp:")));
    EXPECT_THAT(outcome.out, Not(HasSubstr("stock is over budget")));
}

TEST_F(Gate, TheDocumentedBisectRecipeSkipsWhatItCannotMeasure) {
    const std::string manual = *try_read(source_file("docs/bisect.md"));
    const std::size_t start = manual.find("git bisect run ") + 15;
    const std::string recipe = manual.substr(start, manual.find("\n```", start) - start);
    budget("allocations_per_request = 0");
    workspace.write("Makefile", "all:\n");
    for (const auto& [server, exit] :
         {std::pair{"costly", 0}, {"costly allocations=1", 1}, {"absent", 125}}) {
        workspace.write("layerbench.toml", "server.command = '''" + specimen(server) + "'''");
        EXPECT_EQ(workspace.shell(recipe).exit, exit) << server;
    }
}

}  // namespace
}  // namespace layerbench::testing
