// What must never be lost, overwritten or given away.

#include <fmt/format.h>

#include <thread>

#include "base/errors.hpp"
#include "harness/config/journal_file.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/model/secrets.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stops.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

TEST(Files, AResultDoesNotOverwriteWhatTheRunUses) {
    const Workspace workspace;
    workspace.write("layerbench.toml", "[server]\ncommand = 'false'\n");
    for (const std::string arguments :
         {"count --json layerbench.toml", "count --html ./x/../layerbench.toml",
          "gate --update --json layerbench-budgets.toml",
          "compare --base a --head b --note n --html layerbench-journal.toml", "count --json r --html r"}) {
        const Outcome outcome = workspace.shell("mkdir -p x; layerbench " + arguments);
        EXPECT_EQ(outcome.exit, 2) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr("would write over"));
    }
    EXPECT_THAT(workspace.read("layerbench.toml"), HasSubstr("[server]"));
}

TEST(Files, BudgetsAreWrittenThoughTheOutputIsClosed) {
    const Workspace workspace;
    workspace.write("layerbench-budgets.toml", "");
    workspace.must("layerbench gate --update --max-time 1s --connections 2" +
                   server_option(specimen("costly")) + "| true");
    EXPECT_THAT(workspace.read("layerbench-budgets.toml"), HasSubstr("syscalls_per_request"));
}

TEST(Files, ABrokenResultIsNamedByItsLine) {
    const Workspace workspace;
    workspace.write("r.json", "{\n\"format\": 1,\n oops\n}");
    EXPECT_THAT(workspace.shell("layerbench report r.json").err, HasSubstr("at line 3"));
}

TEST(Journal, GrowsWhicheverWayItWasWritten) {
    const Workspace workspace;
    const std::string note = std::string(2000, '.') + "\"#\n";
    for (const auto& [text, before] :
         {std::pair{"experiment = [{ note = 'é', date = 2026-01-02 }] # mine\n", 1},
          {"experiment = []", 0},
          {"\xEF\xBB\xBF"
           "experiment = [\r\n {note = 'a'}, # one\r\n {note = 'b'},\r\n]\r\n",
           2},
          {"[[experiment]]\nnote = 'a'", 1}}) {
        workspace.write("journal", text);
        for (int i = 0; i < 2; ++i) append_to_journal(workspace.path() / "journal", {.note = note});
        const auto experiments = read_journal(workspace.path() / "journal");
        ASSERT_EQ(experiments.size(), before + 2) << text;
        EXPECT_EQ(experiments.back().note, note);
    }
}

// Time that grows with the square of their number would pass the limit on CPU many times over.
TEST(Journal, ManyUnquotedDatesAreReadInOnePass) {
    const Workspace workspace;
    std::string tables;
    std::string one_line = "experiment = [";
    for (int i = 0; i < 50'000; ++i) {
        tables += "[[experiment]]\nnote = 'é'\ndate = 2026-01-02\n";
        one_line += "{note = 'é', date = 2026-01-02},";
    }
    for (const std::string& text : {tables, one_line + "]"}) {
        workspace.write("layerbench-journal.toml", text);
        EXPECT_EQ(workspace
                      .shell(std::string{sanitized ? "" : "ulimit -t 10; "} +
                             "layerbench journal | grep -c 2026-01-02")
                      .out,
                  "50000\n");
        // It looks at the flag that SIGTERM raises too.
        EXPECT_FALSE(run_until(Clock::now() + 1ms,
                               [&] { read_journal(workspace.path() / "layerbench-journal.toml"); }));
    }
}

TEST(Files, KeysNestedThroughInlineTablesAreRefused) {
    std::string key = "a";
    for (int i = 0; i < 900; ++i) key += ".a";
    std::string text;
    for (int i = 0; i < 200; ++i) text += key + " = { ";
    EXPECT_THROW(TomlTable::parse(text + std::string(200, '}'), "deep.toml"), UsageError);
    EXPECT_NO_THROW(
        TomlTable::parse("x = [{" + key + " = 1}, {" + key + " = 1}] # " + key + key, "wide.toml"));
}

TEST(Secrets, AreHiddenInEveryFormThatAServerMayEcho) {
    Secrets secrets;
    secrets.add_captured({"Bearer s3/cr+t=tok\"en42"});
    for (const std::string echo : {"s3/cr+t=tok\"en42", "s3%2Fcr%2Bt%3Dtok%22en42",
                                   "s3%2fcr%2bt%3dtok%22en42", R"(s3\/cr+t=tok\"en42)", "s3/cr+t=to..."})
        EXPECT_THAT(secrets.redact("got " + echo), ::testing::MatchesRegex("got [*]{3}[.]*")) << echo;
    for (const std::string before : {"", "a", "me:", "user:"}) {
        const std::string echo =
            Workspace{}.shell("printf %s '" + before + "s3/cr+t=tok\"en42' | base64").out;
        EXPECT_THAT(secrets.redact(echo), ::testing::MatchesRegex(".{0,7}[*]{3}.{0,4}")) << echo;
    }
    EXPECT_EQ(secrets.redact("s3/cr is too little to tell"), "s3/cr is too little to tell");
}

TEST(Secrets, AreHiddenWhicheverCharactersAnEncoderEscapes) {
    Secrets secrets;
    secrets.add_captured({"ab/cd+efghijklmnop=", "päss€word-0123", "/Kx9fQ2abcdefghijklmnop",
                          "/srv/shop/bin/server", "postgres://shop:hunter2hunter2@localhost/shop",
                          "https://hooks.test/T0123456789ABCDEF"});
    for (const auto& [echo, shown] : std::map<std::string, std::string>{
             {"ab/cd%2Befghijklmnop%3d.", "***."},
             {R"(\u0061b\/cd\u002Befghijklmnop\u003d)", "***"},
             {R"("p\u00e4ss\u20acword-0123")", R"("***")"},
             {"/Kx9fQ2abcde...", "***..."},
             {"postgres://shop:hunter2hunter2@local", "postgres://shop:***@local"},
             {"https://hooks.test/T01234567...", "***..."},
             {"https://hooks.test/ /srv/shop/bin/other 100% \\u12",
              "https://hooks.test/ /srv/shop/bin/other 100% \\u12"}})
        EXPECT_EQ(secrets.redact(echo), shown);
    ::setenv("SHOP_KEY", "sk9Z/q+Xw\"7&Lm=PpR4tYv2BnQ8sDe", 1);
    secrets.add_named_in("./shop --key ${SHOP_KEY:-none} ${");
    for (const char* echo : {"sk9Z/q+Xw&quot;7&amp;Lm=PpR4tYv2BnQ8sDe",
                             "sk9Z%252Fq%252BXw%25227%2526Lm%253DPpR4tYv2BnQ8sDe", "pR4tYv2BnQ8sDe"})
        EXPECT_EQ(secrets.redact(echo), "${SHOP_KEY}");
}

TEST(Secrets, OfTheServersCommandAndEnvironmentStayOutAndSoDoItsWords) {
    Workspace workspace;
    workspace.environment["DB_PASSWORD"] = "hunter2-hunter2";
    workspace.environment["API_KEY"] = "key-0123456789";
    workspace.environment["GITHUB_STEP_SUMMARY"] = "summary.md";
    workspace.write("layerbench.toml",
                    "[server]\ncommand = 'false'\nenv = { DSN = 'pw=${DB_PASSWORD} ${NOT_SET}' }\n");
    const Outcome outcome = workspace.layerbench(
        "compare --note n --head false --base 'echo $DSN | tee dsn; echo ${API_KEY} | tr -d X; echo own "
        "words | rev; exit 1'");
    EXPECT_EQ(outcome.exit, 3);
    EXPECT_EQ(workspace.read("dsn"), "pw=hunter2-hunter2 ${NOT_SET}\n");
    EXPECT_THAT(outcome.err + outcome.json,
                ::testing::AllOf(HasSubstr("pw=${DB_PASSWORD}"), HasSubstr("sdrow"),
                                 Not(HasSubstr("hunter2")), Not(HasSubstr("key-0123"))));
    EXPECT_THAT(problem(outcome.result, ProblemCode::unknown_name), HasSubstr("NOT_SET"));
    EXPECT_THAT(workspace.read("summary.md") + workspace.read("layerbench-journal.toml"),
                Not(HasSubstr("sdrow")));
}

TEST(Secrets, InLiteralHeadersAndInVariablesFilesAreSavedNowhere) {
    Workspace workspace;
    workspace.environment["GITHUB_STEP_SUMMARY"] = "summary.md";
    workspace.write("people.csv", "mail\nann.lee@post.test\n");
    workspace.write("layerbench.toml", R"(variables.who.file = "people.csv"
        request.headers = { Authorization = "Bearer opensesame", X-Region = "north" }
        requests = [{ path = "/json?for={who.mail}" }])");
    workspace.write("echoed", "opensesame ann.lee%40post.test\n");
    const std::string server = shell_quote("cat echoed; exec " + bundled("app"));
    const Outcome served =
        workspace.layerbench("sweep --over connections=1 --duration 100ms --repeats 1 --server " + server);
    ASSERT_EQ(served.exit, 0) << served;
    EXPECT_EQ(served.result.runs[0].conditions.headers,
              (std::map<std::string, std::string>{{"Authorization", "Bearer ***"}, {"X-Region", "north"}}));

    workspace.write("layerbench.toml",
                    replace_all(workspace.read("layerbench.toml"), "/json?for=", "/absent/"));
    const Outcome refused =
        workspace.layerbench("compare --note n --html r.html --base " + server + " --head " + server);
    EXPECT_EQ(refused.exit, 3);
    EXPECT_THAT(refused.err, HasSubstr("GET /absent/***, with row 1 of people.csv"));
    EXPECT_THAT(served.json + refused.json + refused.out + refused.err + workspace.read("r.html") +
                    workspace.read("summary.md") + workspace.read("layerbench-journal.toml"),
                Not(::testing::ContainsRegex("opensesame|ann\\.lee")));
}

TEST(Signals, AStopCostsItsTurnAndDoesNotBlameTheServer) {
    const Workspace workspace;
    const Outcome outcome = workspace.shell(
        "layerbench sweep --over connections=2 --generator builtin --duration 6s --repeats 1 --timeout 2s "
        "--json r.json" +
        server_option(specimen("costly")) +
        "2>log & until grep -q 'round 1' log; do sleep 0.05; done; sleep 2; kill -STOP $!; sleep 2.5; kill "
        "-CONT $!; wait $!");
    EXPECT_EQ(outcome.exit, 0) << workspace.read("log");
    EXPECT_THAT(workspace.read("r.json"), HasSubstr("was dropped, and taken again"));
}

/// Stops the harness for longer than any of its timeouts: at the `launch`th start of its server, or else as
/// the first fault begins.
Outcome stopped_at_launch(const Workspace& workspace, int launch, const std::string& arguments) {
    workspace.write("stop",
                    "[ ! -e stopped-at ] || exit 0\ncp launches stopped-at\n"
                    "kill -STOP $(cat harness); sleep 4; kill -CONT $(cat harness); sleep 0.2\n");
    workspace.write("serve",
                    fmt::format("echo >>launches\n[ $(wc -l <launches) != {} ] || sh stop\nexec {}\n", launch,
                                specimen("costly")));
    workspace.write("layerbench.toml",
                    "[server]\ncommand = 'sh serve'\nstart_timeout = '3.5s'\n[load]\nconnections = 2\n"
                    "[fault]\nstart = 'sh stop'\nclear = 'true'\n");
    Outcome outcome =
        workspace.shell("sh -c 'echo $$ >harness; exec layerbench " + arguments + " --json r.json'");
    outcome.json = workspace.read("r.json");
    return outcome;
}

struct Stop {
    std::string name;
    int launch;
    std::string arguments;
};

class AStop : public ::testing::TestWithParam<Stop> {};

TEST_P(AStop, IsTakenAgain) {
    const Workspace workspace;
    if (GetParam().arguments.starts_with("hotspots") &&
        workspace.shell("perf stat -e cpu-clock true").exit != 0)
        GTEST_SKIP() << "perf cannot run here";
    const Outcome outcome = stopped_at_launch(workspace, GetParam().launch, GetParam().arguments);
    EXPECT_THAT(outcome.exit, ::testing::AnyOf(0, 1, 4)) << outcome;
    EXPECT_THAT(outcome.json, HasSubstr("was dropped, and taken again"));
    EXPECT_THAT(outcome.json, Not(HasSubstr("could not run")));
    EXPECT_GT(workspace.read("launches").size(), workspace.read("stopped-at").size())
        << "it needs a fresh process";
}

const std::string compare_with_itself =
    R"(compare --margin 50% --no-why --base "sh serve" --head "sh serve" )";

INSTANTIATE_TEST_SUITE_P(
    Signals, AStop,
    ::testing::Values(Stop{"AtTheFirstStart", 1, "count"}, Stop{"InACount", 2, "count"},
                      Stop{"InAPair", 3, compare_with_itself + "--checks timing --max-time 3s"},
                      Stop{"InACheck", 3, compare_with_itself + "--checks memory --age 1s"},
                      Stop{"InARecovery", 0, "sweep --duration 100ms --repeats 1"},
                      Stop{"InARecording", 2, "hotspots --duration 200ms --repeats 1"},
                      Stop{"InASearch", 2, R"(capacity --limit "p50<1s" --duration 100ms --max-time 2s)"}),
    [](const auto& each) { return each.param.name; });

TEST(Signals, TheClockStandsStillWithoutItsBeat) {
    Clock::beat(10ms);
    const auto before = Clock::now();
    const StopWitness stops;
    std::this_thread::sleep_for(300ms);
    EXPECT_LE(Clock::now() - before, 10ms);
    EXPECT_TRUE(stops.saw_one());
    const auto held = Clock::now();
    Clock::beat(24h);
    EXPECT_GE(Clock::now(), held);
    const auto ours = Clock::now();
    EXPECT_GE(std::chrono::steady_clock::now() - ours, 290ms);
}

bool sees_a_gap_in_half_a_second() {
    watch_for_stops();
    const StopWitness stops;
    // The half second begins once the watching thread is asleep and the stop has taken hold.
    Workspace{}.must(fmt::format(R"(
        while grep -q '^State:.R' /proc/{0}/task/*/status; do sleep 0.01; done
        kill -STOP {0}
        until grep -q '^State:.T' /proc/{0}/status; do sleep 0.01; done
        sleep 0.5
        kill -CONT {0})",
                                 ::getpid()));
    return eventually([&] { return stops.saw_a_gap(); });
}

// A paused container gets no SIGCONT, so only the gap shows a short pause.
TEST(Signals, AShortStopIsSeenByItsGap) {
    EXPECT_EXIT(std::_Exit(sees_a_gap_in_half_a_second() ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

TEST(Signals, TwoAtOnceStillLetTeardownRun) {
    const Workspace workspace;
    workspace.write(
        "layerbench.toml",
        "[server]\ncommand = 'touch started; exec sleep 60'\nteardown = 'sleep 0.2; touch torn-down'\n");
    workspace.must(
        "layerbench count 2>log & until [ -e started ]; do sleep 0.05; done; kill -STOP $!; kill -TERM $!; "
        "kill -HUP $!; kill -CONT $!; wait $! || true; test -e torn-down");
    EXPECT_THAT(workspace.read("log"), HasSubstr("interrupted. What it had started has been stopped."));
}

}  // namespace
}  // namespace layerbench::testing
