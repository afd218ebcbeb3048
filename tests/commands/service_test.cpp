// Servers that need more than a port: config files, logins, set-up, a database.

#include <gmock/gmock.h>

#include "harness/measure/doctor/findings.hpp"
#include "harness/system/procfs.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

const std::string token = "tok-5f3a9c1e";

void expect_no_token(const Workspace& workspace, const Outcome& outcome) {
    EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr(token)));
    EXPECT_EQ(workspace.shell("grep -rlF \"$TOKEN\" ..").out, "");
}

TEST(Service, OneProfileRunsEveryCommandOnAServiceWithPostgresAndNeverShowsTheToken) {
    Workspace workspace;
    workspace.environment.insert(
        {{"SHOP", built_file("specimens/shop")}, {"SHOP_ACCEPTS", token}, {"TOKEN", token}});
    workspace.environment["GITHUB_STEP_SUMMARY"] = "summary.md";
    workspace.must("chmod a+x .. ../tmp; cp " + shell_quote(source_file("tests/data/shop").string()) +
                   "/* .; git init -q; git add .; git commit -qm shop");

    const Outcome ladder = workspace.layerbench("ladder --duration 1s --repeats 1");
    EXPECT_GT(ladder.server().dependency_cpu_ns_per_request.at("db"), 0);
    EXPECT_THAT(ladder.out, HasSubstr("Its dependency db uses"));
    EXPECT_EQ(ladder.result.runs[0].conditions.headers.at("Authorization"), "Bearer ${TOKEN}");
    expect_no_token(workspace, ladder);
    for (const char* command : {"count --sites", "gate --update --max-time 1s", "compare --checks counts"}) {
        const Outcome outcome = workspace.layerbench(command);
        ASSERT_EQ(outcome.exit, 0) << outcome;
        EXPECT_GT(value_of(outcome.result.runs.at(0).servers.back().metrics, Metric::syscalls_per_request), 3)
            << outcome;
        expect_no_token(workspace, outcome);
    }
    const Outcome timed =
        workspace.layerbench("compare --checks timing --margin 50% --max-time 10s --note idea");
    EXPECT_GT(timed.figure(Metric::total_cpu_ns_per_request, "head").value, 0) << timed;
    expect_no_token(workspace, timed);
    const Outcome extra_query =
        workspace.layerbench("gate --max-time 1s --server '\"$SHOP\" {config} extra-query'");
    EXPECT_EQ(extra_query.exit, 1) << extra_query;

    expect_no_token(workspace, workspace.layerbench("compare --build 'echo $TOKEN; false'"));
    workspace.environment["SHOP_ACCEPTS"] = "another";
    const Outcome refused = workspace.layerbench("compare --note refused");
    EXPECT_EQ(refused.exit, 3);
    EXPECT_THAT(refused.err, HasSubstr("| refused Bearer ${TOKEN}"));
    expect_no_token(workspace, refused);
}

TEST(Service, TheTokenIsInNoArgumentsAndNoQuotedReply) {
    Workspace workspace;
    workspace.environment["TOKEN"] = token;
    workspace.write("layerbench.toml", "request.path = '/?key=${TOKEN}'");
    expect_no_token(workspace,
                    workspace.layerbench("count" + server_option(specimen("faulty mirror log status=401"))));

    Process harness{workspace.launch("layerbench ladder --generator wrk --duration 1s --repeats 1" +
                                     server_option(specimen("costly")))};
    std::string arguments;
    while (arguments.find("--script") == std::string::npos && !harness.wait(100ms)) {
        for (const pid_t process : descendants_of(harness.supervisor()))
            arguments += try_read("/proc/" + std::to_string(process) + "/cmdline").value_or("");
    }
    EXPECT_THAT(arguments, ::testing::AllOf(HasSubstr("--script"), Not(HasSubstr(token))));
}

TEST(Service, EachLaunchGetsItsPlaceholdersEnvironmentFolderSetUpAndTeardown) {
    const Workspace workspace;
    workspace.write("conf/server.json.in",
                    R"({"listen": {port}, "admin": {port2}, "side": "{side}", "other": "{other}"})");
    workspace.write("conf/p.toml",
                    "[server]\ntemplate = 'server.json.in'\ncwd = '../run'\nenv = { WHERE = '{dir}' }\n"
                    "setup = 'cp {config} seen; touch {dir}/prepared'\nteardown = 'echo $PORT >>torn-down'\n"
                    "command = '''test -e \"$WHERE/prepared\" && " +
                        specimen("faulty $FAULT") + "'''");
    workspace.must("mkdir run");
    EXPECT_EQ(workspace.layerbench("doctor --profile conf/p.toml").exit, 0);
    const std::string port{trimmed(workspace.read("run/torn-down"))};
    EXPECT_THAT(workspace.read("run/seen"),
                ::testing::MatchesRegex("\\{\"listen\": " + port +
                                        R"(, "admin": [0-9]+, "side": "app", "other": "\{other\}"\})"));
    EXPECT_EQ(workspace.shell("FAULT=status=500 layerbench doctor --profile conf/p.toml").exit, 3);
    EXPECT_EQ(split(workspace.read("run/torn-down"), "\n").size(), 2);
}

TEST(Service, AReadyPathIsPolledUntilTheStartTimeout) {
    const auto start = [](const std::string& arguments, Duration timeout) {
        return invalidity_of([&] {
            Trial{specimen("faulty " + arguments),
                  [&](Profile& p) { p.server->ready_path = "/health", p.server->start_timeout = timeout; }}
                .examine();
        });
    };
    EXPECT_FALSE(start("unready-ms=300", 30s));
    EXPECT_THAT(start("status=404", 2s).value().message, HasSubstr("ready_path"));
    EXPECT_THAT(start("start-ms=60000", 200ms).value().message, HasSubstr("start_timeout"));
}

TEST(Service, ARunningDependencysCpuIsItsOwnAndNotContamination) {
    const RunningServer database{specimen("costly busy-poll")};
    const Turn turn =
        Trial{specimen("costly"), [&](Profile& p) { p.dependencies["db"].port = database.endpoint.port; }}
            .examine()
            .turn();
    EXPECT_GT(turn.dependency_cpu_ns.at("db"), 5e7);
    EXPECT_THAT(
        invalidity_of([] { Trial("unused", [](Profile& p) { p.dependencies["db"].command = "exit 4"; }); })
            .value()
            .message,
        HasSubstr("db exited with status 4"));
}

TEST(Service, ADependencyThatEndsMakesTheRunInvalid) {
    RunningServer cache{specimen("costly")};
    Trial trial{specimen("costly"), [&](Profile& p) { p.dependencies["cache"].port = cache.endpoint.port; }};
    trial.examine();
    cache.process.stop();
    EXPECT_THAT(invalidity_of([&] { trial.turn(); }).value().message, HasSubstr("cache has ended"));
}

TEST(Init, WritesAProfileThatWorksAndNeverOverwritesOne) {
    const Workspace workspace;
    const Outcome refused = workspace.shell("layerbench init --server false");
    EXPECT_EQ(refused.exit, 3);
    EXPECT_THAT(refused.out, HasSubstr("Mend command under [server]"));
    EXPECT_THAT(workspace.read("layerbench.toml"), HasSubstr("command = \"false\""));
    fs::remove(workspace.path() / "layerbench.toml");
    workspace.must("layerbench init --connections 4" +
                   server_option(specimen("faulty status=201 \"body=it's\"")));
    const std::string written = workspace.read("layerbench.toml");
    EXPECT_THAT(written, ::testing::AllOf(HasSubstr("status = 201"), HasSubstr("connections = 4")));
    EXPECT_THAT(workspace.layerbench("doctor --profile default").out, HasSubstr("status 201, 4 bytes"));
    EXPECT_EQ(workspace.shell("layerbench init").exit, 2);
    EXPECT_EQ(workspace.read("layerbench.toml"), written);
}

TEST(Doctor, GivesTheCommandThatMendsEachGap) {
    const Workspace root;
    root.write(".dockerenv", "");
    root.write("sys/class/net/eth0/ifindex", "2\n");
    root.write("sys/class/net/eth0/iflink", "17\n");
    root.write(
        "sys/devices/system/cpu/cpu" + std::to_string(allowed_cpus().back()) + "/cpufreq/scaling_governor",
        "powersave\n");
    root.write("proc/self/cgroup", "0::/\n");
    root.write("sys/fs/cgroup/cpu.max", "50000 100000\n");
    root.write("proc/sys/kernel/yama/ptrace_scope", "3\n");
    std::map<std::string, std::string> remedies;
    for (const Finding& finding : host_findings(root.path())) remedies[finding.topic] = finding.remedy;
    EXPECT_THAT(remedies.at("container"), HasSubstr("--network host"));
    EXPECT_THAT(remedies.at("governor"), HasSubstr("echo performance"));
    EXPECT_THAT(remedies.at("CPU quota"), HasSubstr("--cpuset-cpus"));
    EXPECT_THAT(remedies.at("ptrace"), HasSubstr("sysctl"));
    EXPECT_EQ(remedies.at("wrk"), "");
}

TEST(Doctor, SaysWhatWillWorkOnAServerAndChangesNothing) {
    const Workspace workspace;
    const Outcome outcome = workspace.shell("layerbench doctor" + server_option(specimen("costly-static")));
    EXPECT_THAT(
        outcome.out,
        ::testing::ContainsRegex(
            "GAP +allocations +unavailable\n +mend: link the server dynamically\nok +syscalls +will work"));
    EXPECT_EQ(workspace.shell("find .. -type f").out, "");
}

}  // namespace
}  // namespace layerbench::testing
