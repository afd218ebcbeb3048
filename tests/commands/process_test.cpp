// Nothing outlives the harness, and nothing that it writes is ever half written.

#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>

#include "harness/system/host.hpp"
#include "harness/system/listeners.hpp"
#include "harness/system/procfs.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

bool is_alive(pid_t process) {
    const auto stat = read_task(process, process);
    return stat && stat->state != 'Z';
}

class EndingTheHarness : public ::testing::TestWithParam<int> {};

TEST_P(EndingTheHarness, LeavesNothingRunningAndNoResultDamaged) {
    const Workspace workspace;
    workspace.write("result.json", "an earlier result");
    workspace.write("layerbench.toml", "[server]\nteardown = 'echo done >torn-down'\ncommand = '''(setsid " +
                                           specimen("faulty ignore-term workers=2 hang-after=2 record=seen") +
                                           " &); sleep 600'''\n[load]\ntimeout = '10m'");
    Process harness{workspace.launch("exec layerbench ladder --json result.json")};
    ASSERT_TRUE(eventually([&] { return std::ranges::count(workspace.read("seen"), 'G') >= 2; }));
    const std::vector<pid_t> tree = descendants_of(harness.supervisor());
    ASSERT_GE(tree.size(), 6);

    ::kill(tree.front(), GetParam());
    EXPECT_EQ(harness.wait(30s), GetParam());
    EXPECT_TRUE(eventually([&] { return std::ranges::none_of(tree, is_alive); }));
    EXPECT_EQ(workspace.read("result.json"), "an earlier result");
    if (GetParam() == SIGKILL) return;
    EXPECT_EQ(workspace.read("torn-down"), "done\n");
    EXPECT_TRUE(fs::is_empty(workspace.root() / "tmp"));
}

INSTANTIATE_TEST_SUITE_P(By, EndingTheHarness, ::testing::Values(SIGINT, SIGTERM, SIGKILL));

TEST(Process, KeepsOnlyTheEndOfALongLog) {
    const Finished finished = run({in_shell("seq 1 2000000")});
    EXPECT_LE(finished.output.size(), 16'384);
    EXPECT_TRUE(finished.output.ends_with("\n2000000\n"));
}

TEST(Process, AListenerAndItsOwnerAreFoundEitherWay) {
    const RunningServer server{specimen("costly")};
    for (auto listeners : {all_listeners(), listeners_from_proc()}) {
        std::erase_if(listeners,
                      [&](const Listener& listener) { return listener.endpoint != server.endpoint; });
        EXPECT_EQ(socket_owners(all_processes()).of(listeners), std::vector{server.pid()});
    }
}

TEST(Process, TwoHarnessesNoticeEachOther) {
    const Presence this_one;
    const Outcome outcome = Workspace{}.layerbench("doctor");
    EXPECT_THAT(problem(outcome.result, ProblemCode::other_harness), HasSubstr(std::to_string(::getpid())));
}

TEST(Files, AFullDiskIsAnErrorAndNotAShortFile) {
    const Workspace workspace;
    workspace.write("result.json", "an earlier result");
    const Outcome too_large =
        workspace.shell("(ulimit -f 1; layerbench doctor --json result.json >/dev/null)");
    EXPECT_EQ(too_large.exit, 5) << too_large;
    EXPECT_THAT(too_large.err, HasSubstr("cannot write result.json"));
    EXPECT_EQ(workspace.read("result.json"), "an earlier result");
    EXPECT_EQ(workspace.shell("ls -A").out, "result.json\n");
    EXPECT_THAT(workspace.shell("layerbench journal >/dev/full").err, HasSubstr("No space left"));
}

TEST(Privileges, CountingWorksWithoutRootFromAFolderWithSpaces) {
    Workspace workspace;
    workspace.environment["TMPDIR"] = "/tmp";
    workspace.must("cp -r " + shell_quote(built_file("bin").string()) + " " +
                   shell_quote(built_file("lib").string()) + " " + specimen("costly") +
                   " .; chmod -R a+rwX ..");
    const std::string as_user = ::geteuid() == 0 ? "setpriv --reuid=65534 --regid=65534 --clear-groups " : "";
    const Outcome counted =
        workspace.shell(as_user + "bin/layerbench count --sites --server './costly allocations=2'");
    EXPECT_THAT(counted.out,
                ::testing::ContainsRegex("allocations +2\n.*syscalls +3 .*instructions +[0-9].*costly.cpp:"))
        << counted;
    const Outcome ladder =
        workspace.shell(as_user + "bin/layerbench ladder --server ./costly --duration 1s --repeats 1");
    EXPECT_THAT(ladder.out, HasSubstr("kernel + Asio █")) << ladder;
}

}  // namespace
}  // namespace layerbench::testing
