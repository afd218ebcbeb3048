#include <sched.h>

#include "tests/support/running_server.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

struct ReleasedLine {
    std::string expected;  ///< An exit code, or "serves".
    std::string command;
};

std::vector<ReleasedLine> released_lines() {
    const std::string text =
        replace_all(try_read(source_file("tests/data/release/command-lines.txt")).value(), "\\\n", "");
    std::vector<ReleasedLine> lines;
    for (const std::string_view line : split(text, "\n")) {
        if (line.starts_with('#')) continue;
        const std::size_t space = line.find(' ');
        lines.push_back({std::string{line.substr(0, space)}, std::string{line.substr(space + 1)}});
    }
    return lines;
}

/// Sets the shell variables that the lines use.
std::string variables_for(const RunningServer& app) {
    return "cpu=" + std::to_string(::sched_getcpu()) + " port=" + std::to_string(app.endpoint.port) +
           "; missing=http://127.0.0.1:$port/missing; ";
}

TEST(Release, ItsCommandsAndFlagsAreAccepted) {
    const Workspace workspace;
    const std::string samples = shell_quote(source_file("tests/data/formats/1").string());
    workspace.must("cp " + samples + "/ladder.json " + samples +
                   "/rules.toml .; git init -q; git add ladder.json; git commit -qm one; "
                   "git add rules.toml; git commit -qm two");
    const RunningServer app{bundled("app")};
    for (const auto& [expected, command] : released_lines()) {
        if (expected == "serves") continue;
        const Outcome outcome = workspace.shell(variables_for(app) + command);
        EXPECT_EQ(std::to_string(outcome.exit), expected) << command << "\n" << outcome.err;
    }
}

TEST(Release, ItsServersAndTheirFlagsAreAccepted) {
    const Workspace workspace;
    workspace.write("reply.http", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
    const RunningServer app{bundled("app")};
    for (const auto& [expected, command] : released_lines()) {
        if (expected != "serves") continue;
        SCOPED_TRACE(command);
        EXPECT_NO_THROW({
            const RunningServer server{variables_for(app) + "cd " + shell_quote(workspace.path().string()) +
                                       "; exec " + replace_all(command, "layerbench-server ", bundled(""))};
            EXPECT_EQ(ask(server.endpoint, get("/")).status, 200);
        });
    }
}

TEST(Release, ItsExitCodesKeepTheirMeanings) {
    const Workspace workspace;
    const auto expect_exit = [&](int code, const std::string& command) {
        const Outcome outcome = workspace.shell(command);
        EXPECT_EQ(outcome.exit, code) << command << "\n" << outcome;
    };
    workspace.write("over.toml", "[profiles.default.app]\nsyscalls_per_request = 0\n");
    // Instructions that were counted on another CPU cannot be compared.
    workspace.write("foreign.toml",
                    "[profiles.default]\napp.instructions_per_request = 1\ntoolchain.cpu = 'Z80'\n");
    const std::string gate = "layerbench gate --connections 1 --server " + shell_quote(specimen("costly"));

    expect_exit(0, "layerbench journal");
    expect_exit(1, gate + " --budgets over.toml");
    expect_exit(2, "layerbench ladder --no-such-flag");
    expect_exit(2, "layerbench report absent.json");
    expect_exit(2, "layerbench-server app --no-such-flag");
    expect_exit(3, "layerbench ladder --server false");
    expect_exit(4, gate + " --budgets foreign.toml --strict");
    expect_exit(5, "layerbench journal >/dev/full");
}

}  // namespace
}  // namespace layerbench::testing
