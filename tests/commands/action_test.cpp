// The action's scripts, on a local repository and with nginx in the place of GitHub's API.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness/output/json.hpp"
#include "harness/system/listeners.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

std::string action_script(const std::string& name) {
    return shell_quote(source_file("action/" + name).string()) + " ";
}

std::string command_key(const std::string& arguments) {
    return "server.command = '''" + specimen(arguments) + "'''\n";
}

/// Main has gained an allocation and a budget for it since the pull request's branch left it.
class Action : public ::testing::Test {
protected:
    void SetUp() override {
        workspace.write("layerbench.toml", "[server]\nbuild = 'cat on-main on-branch >built'\ncommand = '''" +
                                               specimen("costly $(cat built)") +
                                               "'''\n[load]\nconnections = 4\n");
        workspace.must(R"(
            budget() { printf '[profiles.default.app]\nallocations_per_request = %s\n' $1 >layerbench-budgets.toml; }
            git init -qb main; echo built >.gitignore; touch on-main on-branch; budget 0; git add .; git commit -qm first
            git branch change; echo allocations=1 >on-main; budget 1; git commit -qam 'main moves on')");
        workspace.environment.insert({{"GITHUB_EVENT_PATH", workspace.root() / "event.json"},
                                      {"GITHUB_EVENT_NAME", "pull_request"},
                                      {"COMPARE_OPTIONS", "--checks 'counts'"}});
        workspace.environment["GITHUB_STEP_SUMMARY"] = workspace.root() / "summary.md";
    }

    /// Checks one commit out, with no history, as actions/checkout does.
    [[nodiscard]] Outcome run_on(const std::string& change, const std::string& commit = "merged") const {
        workspace.must("git checkout -q change; echo " + change + R"( >on-branch; git commit -qam change
            git checkout -qB merged main; git merge -q --no-ff -m merge change
            jq -n --arg old $(git rev-parse main~) --arg head $(git rev-parse change) \
                '{pull_request: {number: 7, base: {sha: $old, ref: "main"}, head: {sha: $head}}}' >"$GITHUB_EVENT_PATH"
            git clone -q --depth 1 --branch )" +
                       commit + R"( "file://$PWD" ../runner)");
        return measure_in("../runner");
    }

    [[nodiscard]] Outcome measure_in(const std::string& folder) const {
        return workspace.shell("cd " + folder + "; " + action_script("measure") + "../reports");
    }

    /// Commits these profiles to main, and compares only.
    void commit_profiles(const std::string& text) {
        workspace.environment.insert({"GATE", "false"});
        workspace.write("layerbench.toml", "load.connections = 4\n" + text);
        workspace.must("git commit -qam profiles");
    }

    [[nodiscard]] Result compared() const {
        return result_from_json(workspace.read("../reports/compare.json"), "compare.json");
    }

    Workspace workspace;
};

TEST_F(Action, PassesAHarmlessChangeAndDoesNotBlameItForMainsCommits) {
    const Outcome outcome = run_on("harmless");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(workspace.read("../summary.md"),
                ::testing::AllOf(HasSubstr("The gate passes"), HasSubstr("main moves on")));
    EXPECT_THAT(workspace.read("../reports/compare.html"), HasSubstr("<html"));
}

TEST_F(Action, FailsARegressionAndStillComparesIt) {
    const Outcome outcome = run_on("allocate-every=1");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_THAT(workspace.read("../summary.md"),
                ::testing::AllOf(HasSubstr("The gate fails"), HasSubstr("allocations 1 → 2")));
}

TEST_F(Action, ComparesTheBranchItselfWithWhereItLeftMainAndMayOnlyReport) {
    workspace.environment.insert({{"GATE", "false"}, {"COMPARE", "report"}});
    const Outcome outcome = run_on("allocate-every=1", "change");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(workspace.read("../summary.md"), HasSubstr("allocations 0 → 1"));
}

TEST_F(Action, ReportForgivesAnUnsettledComparisonAndTrueDoesNot) {
    workspace.environment.insert({{"GATE", "false"}, {"COMPARE", "report"}});
    workspace.environment["COMPARE_OPTIONS"] = "--checks counts --strict";
    EXPECT_EQ(run_on("harmless").exit, 0);
    workspace.environment["COMPARE"] = "true";
    EXPECT_EQ(measure_in("../runner").exit, 4);
}

TEST_F(Action, SaysInTheSummaryWhyItCouldNotRun) {
    workspace.environment.insert({{"GATE_OPTIONS", "--budgets '$(touch ran).toml'"}, {"COMPARE", "false"}});
    EXPECT_EQ(run_on("harmless").exit, 2);
    EXPECT_THAT(workspace.read("../summary.md"), HasSubstr("$(touch ran).toml does not exist"));
}

TEST_F(Action, ComparesEveryProfileWithEachSidesOwnCommandAndBuild) {
    const std::string search = "[profiles.search]\nserver.build = 'echo allocations=2 >built'\n";
    commit_profiles(command_key("costly") + search + command_key("costly $(cat built)"));
    commit_profiles(command_key("costly allocations=1") + replace_all(search, "=2", "=7") +
                    command_key("costly $(cat built)"));
    const Outcome outcome = measure_in(".");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    std::map<std::string, std::optional<double>> more;
    const Result result = compared();
    for (const layerbench::Run& run : result.runs)
        more[run.profile] = run.contrast("head", Metric::allocations_per_request).difference;
    EXPECT_THAT(more, ::testing::ElementsAre(::testing::Pair("default", 1), ::testing::Pair("search", 5)));
}

TEST_F(Action, LeavesOutOnlyANewProfileThatBaseCannotServe) {
    commit_profiles(command_key("faulty"));
    commit_profiles(command_key("faulty") +
                    "[profiles.served]\n[profiles.added]\nexpect.body_contains = 'novel'\n" +
                    "server.command = '''" + specimen("faulty body=$(cat on-branch)") + "'''\n");
    workspace.must("echo novel >on-branch; git commit -q --amend -am route");
    const Outcome outcome = measure_in(".");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(compared().runs.size(), 2);
    EXPECT_THAT(workspace.read("../summary.md"), HasSubstr("The profile added is new"));
}

TEST_F(Action, PassesACostThatATrailerAcceptsAndReportsTheDriftSinceTheRelease) {
    workspace.environment["GATE"] = "false";
    workspace.must(R"(git tag v1.0 main~; echo allocate-every=1 >on-branch
        git commit -qam audit --trailer 'Layerbench-Accept: allocations +1 for the audit log'
        git clone -q --depth 1 "file://$PWD" ../runner)");
    const Outcome outcome = measure_in("../runner");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(workspace.read("../summary.md"),
                ::testing::AllOf(HasSubstr("for the audit log"), HasSubstr("Drift since the release `v1.0`"),
                                 HasSubstr("allocations 0 → 2")));

    workspace.environment["DRIFT"] = "false";
    workspace.must("echo allocations=3 >on-branch; git commit -qa --amend --no-edit");
    EXPECT_EQ(measure_in(".").exit, 1);
}

TEST_F(Action, InAMergeQueueComparesAllTheCommitsOfTheGroup) {
    workspace.environment["GITHUB_EVENT_NAME"] = "merge_group";
    workspace.environment["GATE"] = "false";
    workspace.must(
        R"(jq -n --arg base $(git rev-parse main) '{merge_group: {base_sha: $base}}' >"$GITHUB_EVENT_PATH"
        git checkout -qb queue; echo allocate-every=1 >on-branch; git commit -qam dearer
        git commit -q --allow-empty -m harmless; git clone -q --depth 1 "file://$PWD" ../runner)");
    const Outcome outcome = measure_in("../runner");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_THAT(workspace.read("../summary.md"), HasSubstr("allocations 1 → 2"));
}

TEST_F(Action, OnPullRequestTargetMeasuresOnlyACheckoutThatHasTheChange) {
    workspace.environment["GITHUB_EVENT_NAME"] = "pull_request_target";
    workspace.environment["COMPARE"] = "false";
    EXPECT_EQ(run_on("allocate-every=1", "main").exit, 2);
    EXPECT_THAT(workspace.read("../summary.md"), HasSubstr("not the pull request"));
    workspace.environment["COMPARE"] = "true";
    workspace.environment["GATE"] = "false";
    EXPECT_EQ(measure_in(".").exit, 1);
    EXPECT_THAT(workspace.read("../summary.md"), HasSubstr("allocations 1 → 2"));
}

TEST(ActionInstall, UploadsReportsOnlyWhereThatWorks) {
    const Workspace workspace;
    for (const auto& [server, uploads] : {std::pair{"https://github.com", "true"},
                                          {"https://shop.ghe.com", "true"},
                                          {"https://github.shop.example", "false"}}) {
        EXPECT_THAT(workspace
                        .shell(fmt::format("RUNNER_TEMP=. GITHUB_SERVER_URL={} {}names", server,
                                           action_script("install")))
                        .out,
                    HasSubstr(fmt::format("uploads={}\n", uploads)));
    }
}

TEST(ActionInstall, CompilesOnlyWhatNoCacheBrought) {
    Workspace workspace;
    workspace.write("tools/make", "#!/bin/sh\necho compiled\n");
    const std::string install = "chmod +x tools/make; LAYERBENCH_INSTALL=0 PATH=\"$PWD/tools:$PATH\" " +
                                action_script("install") + "into prefix";
    EXPECT_EQ(workspace.shell(install).out, "compiled\n");
    EXPECT_THAT(workspace.shell(install).out, HasSubstr("from the cache"));
    workspace.write("prefix/key", "of other sources");
    EXPECT_EQ(workspace.shell(install).out, "compiled\n");
}

TEST(ActionInstall, TakesAReleasesArchiveOnlyIfItIsWhole) {
    const Workspace workspace;
    workspace.write("tools/make", "#!/bin/sh\necho compiled\n");
    workspace.write("../release/top/bin/layerbench", "prebuilt");
    workspace.must(
        "chmod +x tools/make; cd ../release; a=layerbench-linux-$(uname -m).tar.gz; tar -czf $a top; "
        "sha256sum $a >$a.sha256");
    const std::string install =
        R"(LAYERBENCH_INSTALL=0 PATH="$PWD/tools:$PATH" RELEASE_URL=file://$(dirname "$PWD")/release )" +
        action_script("install");
    EXPECT_THAT(workspace.shell(install + "into first").out, HasSubstr("from its release"));
    EXPECT_EQ(workspace.read("first/bin/layerbench"), "prebuilt");
    workspace.must("truncate -s +512 ../release/*.gz");
    EXPECT_THAT(workspace.shell(install + "into second").out, HasSubstr("compiled"));
}

TEST(ActionComment, IsWrittenOnceThenKeptUpToDateAndAReadOnlyTokenFailsNothing) {
    Workspace workspace;
    const std::uint16_t port = free_port();
    workspace.write("nginx.conf", fmt::format(R"(daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
            log_format sent escape=none '$request_method $uri $request_body';
            access_log off;
            map "$request_method $http_authorization" $may_write {{ "~^P.* Bearer writes$" 1; }}
            server {{
                listen 127.0.0.1:{0};
                location /repos/ {{
                    root .;
                    if ($may_write) {{ access_log written sent; proxy_pass http://127.0.0.1:{0}; }}
                    if ($http_x_stored) {{ return 201; }}
                    proxy_set_header Authorization ""; proxy_set_header X-Stored 1;
                    try_files /page$arg_page =403;
                }}
            }}
        }})",
                                              port));
    const Process api{workspace.launch(R"(exec /usr/sbin/nginx -e stderr -p "$PWD" -c nginx.conf)")};
    ASSERT_TRUE(eventually([&] { return !listeners_on(port).empty(); }));
    workspace.write("event.json", R"({"pull_request": {"number": 7}})");
    workspace.write("summary.md", "a \"result\" $(here)\n");
    workspace.environment.insert({{"GITHUB_EVENT_PATH", "event.json"},
                                  {"GITHUB_REPOSITORY", "o/r"},
                                  {"no_proxy", "127.0.0.1"},
                                  {"GITHUB_API_URL", fmt::format("http://127.0.0.1:{}", port)}});
    const auto comment = [&](const std::string& token) {
        return workspace.shell(": >written; TOKEN=" + token + " " + action_script("comment") +
                               "summary.md layerbench");
    };
    // nginx logs a request only after it has replied.
    const auto written = [&] {
        eventually([&] { return workspace.read("written").ends_with('\n'); });
        return workspace.read("written");
    };
    const std::string pasted =
        R"({id: 1, body: "<!-- layerbench: layerbench -->", user: {type: "User", login: "x"}})";

    workspace.must("jq -n '[" + pasted + "]' >page1");
    EXPECT_EQ(comment("writes").out, "");
    EXPECT_THAT(written(), ::testing::AllOf(::testing::StartsWith("POST /repos/o/r/issues/7/comments {"),
                                            HasSubstr(R"x(a \"result\" $(here))x")));

    workspace.must("jq -n '[range(100) | " + pasted + "]' >page1; jq -n '[" + pasted +
                   R"( | .id = 42 | .user.type = "Bot"]' >page2)");
    EXPECT_EQ(comment("writes").out, "");
    EXPECT_THAT(written(), ::testing::StartsWith("PATCH /repos/o/r/issues/comments/42 {"));

    const Outcome from_fork = comment("reads");
    EXPECT_EQ(from_fork.exit, 0) << from_fork;
    EXPECT_THAT(from_fork.out, HasSubstr("::notice::"));
    EXPECT_EQ(workspace.read("written"), "");
}

}  // namespace
}  // namespace layerbench::testing
