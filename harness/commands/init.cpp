#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/commands/job.hpp"
#include "harness/measure/ladder_subjects.hpp"
#include "harness/model/escaping.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

struct InitOptions {
    JobOptions job;
    std::optional<std::string> build;

    void declare(Flags& flags) {
        flags.text("--server", "CMD", job.selection.server, "The server (the bundled app)");
        flags.text("--build", "CMD", build, "Builds it, now and before each measurement");
        flags.text("--path", "PATH", job.selection.path, "The request's path (/)");
        flags.call(
            "--connections", "VALUE",
            [this](const std::string& given) { job.selection.load["connections"] = given; },
            "How many to hold open, for a server with a small pool (64)");
    }
};

std::string starting_profile(const InitOptions& options, const Profile& profile, int status) {
    const std::string command = options.job.selection.server.value_or(
        shell_quote(bundled_server().string()) + " app --port {port} --threads {threads}");
    return fmt::format(
        R"(# How layerbench runs and loads this server. Every key is optional.
format = 1

[server]
command = {}  # {{port}} is a free port; so is $PORT
{}  # lets `layerbench compare` build both sides
{}build_first = true  # every command builds before it measures
# ready_path = "/health"  # polled until it gives a 2xx

[request]
path = {}
# method = "POST"
# headers = {{ Authorization = "Bearer ${{TOKEN}}" }}  # from the environment, and never saved
# body = '{{"id": {{seq}}}}'  # {{seq}} never repeats

[expect]
status = {}

[load]
connections = {}

# [profiles.search]  # another endpoint: --profile search
# request.path = "/search?q=tea"
)",
        toml_string(command), options.build ? "build = " + toml_string(*options.build) : "# build = \"make\"",
        options.build ? "" : "# ", toml_string(profile.request.path), status, profile.load.connections);
}

ExitCode run_init(const InitOptions& options) {
    const auto refuse_to_overwrite = [] {
        if (!fs::exists(fs::symlink_status(project_file))) return;
        throw UsageError{
            fmt::format("{} exists, and init never overwrites it. Edit it, or move it away.", project_file)};
    };
    refuse_to_overwrite();
    require_writable(project_file);
    Profile profile = options.job.checked_profiles().front();
    if (options.build && trimmed(*options.build).empty())
        throw UsageError{"--build is empty. Give the command that builds the server."};
    if (options.build && profile.server) {
        profile.server->build = *options.build;
        profile.server->build_first = true;
    }
    loadgen::Reply reply;
    const Result result = run_on_each("init", options.job, {profile}, [&](Job& job, Launcher& launcher) {
        reply = examined_subject(launcher, job.progress).traits.replies.back().reply;
    });
    if (!result.valid) return ExitCode::invalid;
    refuse_to_overwrite();
    write_atomically(project_file, starting_profile(options, profile, reply.status));
    std::string text = fmt::format("The server answered GET {} with status {} and {} bytes.\n",
                                   profile.request.path, reply.status, reply.body_bytes);
    for (const Problem& problem : result.problems) text += "Note: " + problem.message + "\n";
    print(printable(text + fmt::format("Wrote {}. Next: layerbench ladder\n", project_file)));
    return ExitCode::ok;
}

}  // namespace

Command init_command() {
    return {"init", "Try a server, and write a starting layerbench.toml",
            "--server './shop --port {port}' --build 'make shop'", with_options(run_init)};
}

}  // namespace layerbench
