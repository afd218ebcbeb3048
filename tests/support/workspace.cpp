#include "tests/support/workspace.hpp"

#include <sys/wait.h>

#include "harness/output/json.hpp"
#include "tests/support/saved_results.hpp"

namespace layerbench::testing {

const ServerResult& Outcome::server(const std::string& name) const {
    const ServerResult* found = result.runs.empty() ? nullptr : result.runs[0].server(name);
    if (found == nullptr) throw std::runtime_error{"no server " + name + " in:\n" + out + err};
    return *found;
}

const Figure& Outcome::figure(Metric metric, const std::string& name) const {
    return server(name).metrics.at(metric);
}

const Contrast& Outcome::contrast(Metric metric, const std::string& head) const {
    return result.runs.at(0).comparison(server(head).name)->metrics.at(metric);
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
    return stream << "exit " << outcome.exit << "\n" << outcome.err << outcome.out;
}

std::string problem(const Result& result, ProblemCode code) {
    for (const Problem& each : result.problems) {
        if (each.code == code) return each.message;
    }
    return {};
}

std::string server_option(const std::string& command, const std::string& option) {
    return " " + option + " " + shell_quote(command) + " ";
}

Workspace::Workspace() {
    fs::create_directory(path());
    fs::create_directory(root() / "tmp");
    environment = {
        {"PATH", built_file("bin").string() + ":" + std::getenv("PATH")},
        {"XDG_CACHE_HOME", root() / "cache"},
        {"TMPDIR", root() / "tmp"},
        {"GITHUB_STEP_SUMMARY", ""},
        {"GIT_CONFIG_GLOBAL", "/dev/null"},
        {"OPENSSL_CONF", "/dev/null"},  // A host may prefer a group whose handshakes are far dearer.
        {"GIT_AUTHOR_NAME", "test"},
        {"GIT_AUTHOR_EMAIL", "test@example.com"},
        {"GIT_COMMITTER_NAME", "test"},
        {"GIT_COMMITTER_EMAIL", "test@example.com"}};
}

Launch Workspace::launch(const std::string& command) const {
    return {.arguments = in_shell(command), .folder = path(), .environment = environment, .grace = 10s};
}

Outcome Workspace::shell(const std::string& command) const {
    const MemoryFile out{""};
    const Finished finished = run(launch("exec >" + out.path().string() + "\n" + command));
    EXPECT_THAT(finished.output, Not(::testing::ContainsRegex("ERROR: [A-Za-z]+Sanitizer|runtime error")));
    return {WEXITSTATUS(finished.status), *try_read(out.path()), finished.output};
}

void Workspace::must(const std::string& command) const {
    const Outcome outcome = shell("set -e\n" + command);
    if (outcome.exit != 0) throw std::runtime_error{command + " failed:\n" + outcome.err + outcome.out};
}

Outcome Workspace::layerbench(const std::string& arguments) const {
    const fs::path file = root() / "result.json";
    fs::remove(file);
    Outcome outcome = shell("layerbench " + arguments + " --json " + shell_quote(file.string()));
    outcome.json = try_read(file).value_or("");
    if (outcome.json.empty()) return outcome;
    outcome.result = result_from_json(outcome.json, file);
    // Steps and differences magnify the rounding of the samples that they are taken from.
    const std::string again = to_json(analysed_again(outcome.result));
    EXPECT_EQ(first_loss(outcome.json, again, 1e-6) + first_loss(again, outcome.json, 1e-6), "") << arguments;
    return outcome;
}

void Workspace::write(const std::string& name, std::string_view bytes) const {
    fs::create_directories((path() / name).parent_path());
    write_file(path() / name, bytes);
}

std::string Workspace::read(const std::string& name) const {
    return try_read(path() / name).value_or("");
}

}  // namespace layerbench::testing
