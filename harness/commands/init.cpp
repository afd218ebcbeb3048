#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/commands/job.hpp"
#include "harness/config/profile_text.hpp"
#include "harness/measure/ladder/ladder_subjects.hpp"
#include "harness/model/escaping.hpp"
#include "harness/output/format.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

struct InitOptions {
    JobOptions job;
    std::optional<std::string> build;

    void declare(Flags& flags) {
        job.declare_server(flags, "The server (the bundled app)");
        flags.text("--build", "CMD", build, "Builds it, now and before each measurement");
        job.declare_request(flags);
        job.declare_link(flags);
        flags.call(
            "--connections", "VALUE",
            [this](const std::string& given) { job.selection.load["connections"] = given; },
            "How many to hold open, for a server with a small pool (64)");
    }
};

/// A body that came from a file stays there.
std::string request_text(RequestSpec request, const Selection& selection) {
    if (!selection.body || !selection.body->starts_with('@')) return request_lines(request);
    request.body.clear();
    return request_lines(request) + "body_file = " + toml_string(selection.body->substr(1)) + "\n";
}

std::string connection_table(const ConnectionSpec& connection) {
    std::string lines;
    if (connection.protocol != ProtocolKind::http1)
        lines += fmt::format("protocol = \"{}\"\n", name_of(connection.protocol));
    if (connection.tls == true) lines += "tls = true\n";
    if (connection.streams > 1) lines += fmt::format("streams = {}\n", connection.streams);
    return lines.empty()
               ? "\n# [connection]\n# protocol = \"h2\"  # or \"grpc\", \"websocket\"\n# tls = true\n"
               : "\n[connection]\n" + lines;
}

std::string server_lines(const std::optional<ServerSpec>& server, const ConnectionSpec& connection) {
    const std::string command = server ? server->command
                                       : shell_quote(bundled_server().string()) +
                                             " app --port {port} --threads {threads}" +
                                             (connection.tls == true ? " --cert {cert} --key {key}" : "") +
                                             (runs_on_http2(connection.protocol) ? " --protocol h2" : "");
    std::string lines;
    if (server && server->compose)
        lines += fmt::format("compose = {}\nservice = {}\n", toml_string(server->compose->string()),
                             toml_string(server->image.service.name));
    if (server && !server->image.name.empty()) lines += "image = " + toml_string(server->image.name) + "\n";
    return command.empty()
               ? lines
               : lines + "command = " + toml_string(command) + "  # {port} is a free port; so is $PORT\n";
}

/// `status` is absent if the server gave no good reply.
std::string starting_profile(const InitOptions& options, const Profile& profile, std::optional<int> status) {
    const ConnectionSpec& connection = profile.load.connection;
    const RequestSpec& request = profile.request;
    return fmt::format(
        R"(#:schema {}
# How layerbench runs and loads this server. Every key is optional.
format = 1

[server]
{}{}  # lets `layerbench compare` build both sides
{}build_first = true  # every command builds before it measures
# ready_path = "/health"  # polled until it gives a 2xx

[request]
{}{}{}
[expect]
{}status = {}

[load]
{}connections = {}  # by default, fewer if the server cannot serve so many
{}
# [[session]]  # logs each connection in; cookies are kept
# path = "/login"
# headers = {{ Content-Type = "application/json" }}
# body = '{{"name": "ann", "password": "${{PASSWORD}}"}}'
# capture.token = {{ json = "/token" }}  # for a header such as "Bearer {{token}}"

# [variables]
# id = {{ range = [1, 10000] }}

# [[requests]]  # one of these for each route of a mix; `layerbench import` writes them from a log
# path = "/items/{{id}}"
# weight = 9

# [profiles.search]  # another endpoint: --profile search
# request.path = "/search?q=tea"
)",
        bundled_profile_schema().string(), server_lines(profile.server, connection),
        options.build ? "build = " + toml_string(*options.build) : "# build = \"make\"",
        options.build ? "" : "# ", request_text(request, options.job.selection),
        request.headers.empty()
            ? "# headers = { Authorization = \"Bearer ${TOKEN}\" }  # from the environment, and never saved\n"
            : "",
        request.method == "GET" && request.body.empty()
            ? "# method = \"POST\"\n# body = '{\"id\": {seq}}'  # {seq} never repeats\n"
            : "",
        status ? "" : "# ", status.value_or(200), profile.load.connections_given ? "" : "# ",
        profile.load.connections, connection_table(connection));
}

/// Commented out, since it is the user's to choose.
std::string suggested_rung(const std::string& framework) {
    if (framework.empty())
        return "\n# [[rungs]]  # your own steps on the ladder, lowest first\n# name = \"framework\"\n# "
               "command = \"./hello {port} {reply.body}\"\n";
    const std::string build = fmt::format(
        "g++ -std=c++17 -O2 -g {} -o bare-{} {}",
        shell_quote((bundled_rung_examples() / (framework + ".cpp")).string()), framework,
        framework == "httplib" ? "$(pkg-config --cflags --libs cpp-httplib)" : "-pthread -lpistache");
    return fmt::format(
        "\n# [[rungs]]  # the bare framework, as a step of its own on the ladder\n# name = \"{0}\"\n# build "
        "= {1}\n"
        "# build_first = true\n# command = \"./bare-{0} {{reply.body}}\"\n",
        framework, toml_string(build));
}

/// Where in the file the cause of a failed first try lies.
std::string what_to_change(const Result& result) {
    const ProblemCode code = std::ranges::find_if(result.problems, invalidates, &Problem::code)->code;
    if (code == ProblemCode::build_failed) return "Mend build under [server]";
    if (code == ProblemCode::wrong_protocol || code == ProblemCode::tls)
        return "Add or mend [connection], as the message says";
    if (code == ProblemCode::wrong_status)
        return "Under [request], set a path that the server answers; if it wants a login, fill in "
               "[[session]] or headers";
    if (code == ProblemCode::unanswered || code == ProblemCode::connection_closed)
        return "Lower connections under [load]";
    return "Mend command under [server]";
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
    Traits traits;
    const Result result = run_on_each("init", options.job, {profile}, [&](Job& job, Launcher& launcher) {
        traits = examined_subject(launcher, job.progress).traits;
    });
    refuse_to_overwrite();
    if (!result.valid) {
        write_atomically(project_file, starting_profile(options, profile, std::nullopt));
        print(fmt::format("Wrote {} all the same. {}. Then try it: layerbench doctor --profile default\n",
                          project_file, what_to_change(result)));
        return ExitCode::invalid;
    }
    const loadgen::Reply& reply = traits.replies.front().typical().reply;
    if (traits.needs_keep_alive) profile.request.set_header({"Connection", "keep-alive"});
    if (traits.tls) profile.load.connection.tls = true;
    const ProtocolKind protocol = profile.load.connection.protocol;
    const bool has_status = protocol == ProtocolKind::http1 || protocol == ProtocolKind::h2;
    write_atomically(project_file, starting_profile(options, profile,
                                                    has_status ? std::optional{reply.status} : std::nullopt) +
                                       suggested_rung(traits.build.framework));
    std::string text =
        fmt::format("The server answered {}{} with {} and {} bytes{}.\n",
                    has_status ? profile.request.method + " " : "", profile.request.path,
                    describe_outcome(reply, protocol), reply.body_bytes, traits.tls ? ", over TLS" : "");
    if (traits.needs_keep_alive)
        text +=
            "It closes each connection unless the request says Connection: keep-alive, so the profile sends "
            "that.\n";
    if (!traits.build.framework.empty())
        text += fmt::format(
            "It is built on {}. To see your own code apart from that, switch on the [[rungs]] at the end of "
            "the profile, and build it with your server's version and flags.\n",
            traits.build.framework == "httplib" ? "cpp-httplib" : "Pistache");
    for (const Problem& problem : result.problems) {
        if (problem.code != ProblemCode::needs_keep_alive && problem.code != ProblemCode::speaks_tls)
            text += "Note: " + problem.message + "\n";
    }
    print(printable(text + fmt::format("Wrote {}. Next: layerbench ladder\n", project_file)));
    return ExitCode::ok;
}

}  // namespace

Command init_command() {
    return {"init",
            "Try a server, and write a starting layerbench.toml",
            "--server './shop --port {port}' --build 'make shop'",
            with_options(run_init),
            {"--server", "--image", "--build", "--path"}};
}

}  // namespace layerbench
