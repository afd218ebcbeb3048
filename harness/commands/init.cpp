#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/commands/job.hpp"
#include "harness/model/escaping.hpp"
#include "harness/profile/toml_table.hpp"
#include "harness/system/installation.hpp"
#include "harness/trial/rungs.hpp"

namespace layerbench {
namespace {

std::string starting_profile(const Options& options, const Profile& profile, int status) {
    const std::string command = options.selection.server.value_or(shell_quote(bundled_server().string()) +
                                                                  " app --port {port} --threads {threads}");
    return fmt::format(R"(# How layerbench runs and loads this server. Every key is optional.
format = 1

[server]
command = {}  # {{port}} is a free port; so is $PORT
{}  # lets `layerbench compare` build both sides
# ready_path = "/health"  # polled until it gives a 2xx

[request]
path = {}
# method = "POST"
# headers = {{ Authorization = "Bearer ${{TOKEN}}" }}  # from the environment, and never saved
# body = '{{"id": {{seq}}}}'  # {{seq}} never repeats

[expect]
status = {}

# [profiles.search]  # another endpoint: --profile search
# request.path = "/search?q=tea"
)",
                       toml_string(command),
                       options.build ? "build = " + toml_string(*options.build) : "# build = \"make\"",
                       toml_string(profile.request.path), status);
}

}  // namespace

ExitCode init_command(const Options& options) {
    const auto refuse_to_overwrite = [] {
        if (!fs::exists(fs::symlink_status(project_file))) return;
        throw UsageError{
            fmt::format("{} exists, and init never overwrites it. Edit it, or move it away.", project_file)};
    };
    refuse_to_overwrite();
    require_writable(project_file);
    const Profile profile = checked_profiles(options).front();
    loadgen::Reply reply;
    const Result result = run_job("init", options, {profile}, [&](Job& job) {
        const Bench bench{profile, job};
        reply = Rungs{bench, {}}["app"].traits.replies.back().reply;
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

}  // namespace layerbench
