#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/paths.hpp"
#include "base/time.hpp"
#include "harness/model/conditions.hpp"
#include "harness/model/image.hpp"
#include "harness/model/metrics.hpp"
#include "harness/model/placeholders.hpp"
#include "harness/model/point.hpp"
#include "harness/model/traffic.hpp"
#include "loadgen/transport.hpp"

namespace layerbench {

/// How to run a server. Commands still hold their placeholders.
struct ServerSpec {
    std::string command;  ///< With an image, the arguments that its container gets.
    ImageSpec image;
    std::optional<fs::path> compose;  ///< The file that has `service`, and what that depends on.
    std::string service;
    std::string build;
    bool build_first = false;
    std::vector<fs::path> with;  ///< Of the working tree, to lay over each revision.
    std::string setup;
    std::string teardown;
    Environment environment;
    fs::path folder = ".";
    std::optional<fs::path> template_file;
    std::string ready_path;
    std::optional<Duration> start_timeout;
    std::optional<Duration> warmup;
    bool exclusive = false;
    std::optional<std::uint16_t> port;            ///< For a server that cannot be told one.
    std::optional<fs::path> socket;               ///< Likewise, for a Unix socket.
    std::optional<loadgen::Endpoint> running_at;  ///< In place of a command.

    // Where it is written down, so that another revision's can be found. Empty if only options give it.
    fs::path file;
    std::string named_profile;  ///< Empty for the file's top level.

    [[nodiscard]] bool is_image() const { return !image.name.empty() || (compose && command.empty()); }
    [[nodiscard]] bool is_given() const { return is_image() || !command.empty(); }

    /// What the output calls it.
    [[nodiscard]] std::string label() const {
        return !is_image() ? command : command.empty() ? image.title() : image.title() + " " + command;
    }

    friend bool operator==(const ServerSpec&, const ServerSpec&) = default;
};

/// A rung of the user's own.
struct RungSpec {
    std::string name;
    ServerSpec server;  ///< Only what it says itself.
};

/// A process that the server depends on: one to start, or one to find by its port or pid file.
struct DependencySpec {
    std::string command;
    ImageSpec image;
    std::string ready;               ///< A command that succeeds once it can be used.
    std::vector<std::string> after;  ///< Those that must be ready before it starts.
    bool runs_once = false;          ///< It prepares something, as a migration does, and ends.
    std::optional<std::uint16_t> port;
    std::optional<fs::path> pid_file;
    Duration start_timeout = 60s;
    bool shared = false;

    [[nodiscard]] bool is_image() const { return !image.name.empty() || !image.service.name.empty(); }
    [[nodiscard]] bool is_started() const { return is_image() || !command.empty(); }

    /// Whether each side of a comparison can have its own.
    [[nodiscard]] bool is_for_one_side() const {
        return (is_image() || (!command.empty() && !port)) && !shared;
    }
};

/// What `[connection]` says.
struct ConnectionSpec {
    ProtocolKind protocol = ProtocolKind::http1;
    std::optional<bool> tls;  ///< Found out when absent.
    loadgen::TlsSettings tls_settings;
    bool has_own_sni = false;
    unsigned streams = 1;
    std::optional<bool> binary;
    unsigned greetings = 0;
};

struct LoadSpec {
    ConnectionSpec connection;
    unsigned connections = 64;
    bool connections_given = false;  ///< By the user. The default may be lowered to suit the server.
    std::optional<unsigned> connections_asked;  ///< Once it has been.
    unsigned pipeline = 1;
    unsigned requests_per_connection = 0;  ///< Zero for no limit.
    unsigned threads = 1;
    std::optional<unsigned> load_threads;
    Duration duration = 2s;
    unsigned repeats = 5;
    std::optional<GeneratorKind> generator;
    std::optional<double> rate;
    std::optional<Arrivals> arrivals;
    Duration timeout = 10s;
    std::vector<int> server_cpus;
    std::vector<int> load_cpus;

    // From the command line alone: a file that was passed around must not open a server to the network.
    std::string listen = "127.0.0.1";
    std::vector<std::string> via;
    std::string remote_program = "layerbench";

    [[nodiscard]] unsigned requests_at_once() const { return connections * pipeline * connection.streams; }
};

/// Commands that break something under a running server, and mend it.
struct FaultSpec {
    std::string start;
    std::string clear;
};

/// A load setting or a `{NAME}`, and the values that a sweep gives it.
struct Axis {
    std::string name;
    std::vector<std::string> values;
};

/// One workload, and the server to put it on.
struct Profile {
    std::string name = "default";
    std::optional<fs::path> file;  ///< When it was chosen by its path.
    std::optional<ServerSpec> server;
    std::vector<RungSpec> rungs;  ///< Lowest first. The server is above the last.
    std::string ceiling;          ///< Empty for the protocol's.
    std::map<std::string, DependencySpec> dependencies;
    RequestSpec request;  ///< With a mix, what its routes share.
    ExpectSpec expect;
    std::vector<RouteSpec> requests;  ///< The mix, without the shared headers.
    std::vector<RouteSpec> session;   ///< Likewise the steps of the login.
    Variables variables;
    LoadSpec load;
    std::vector<Metric> ignored;  ///< By `compare`: shown, but without a vote.
    std::optional<FaultSpec> fault;
    std::vector<Axis> axes;
    std::vector<Axis> inherited_axes;  ///< Those of the profile whose server this one uses.
    Point point;                       ///< Set by a sweep.

    [[nodiscard]] std::vector<std::string> rung_names() const {
        std::vector<std::string> names;
        names.reserve(rungs.size());
        for (const RungSpec& rung : rungs) names.push_back(rung.name);
        return names;
    }
};

}  // namespace layerbench
