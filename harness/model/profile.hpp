#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/paths.hpp"
#include "base/time.hpp"
#include "harness/model/conditions.hpp"
#include "harness/model/metrics.hpp"
#include "harness/model/placeholders.hpp"
#include "harness/model/point.hpp"
#include "harness/model/traffic.hpp"
#include "loadgen/transport.hpp"

namespace layerbench {

/// How to run a server. Commands still hold their placeholders.
struct ServerSpec {
    std::string command;
    std::string build;
    bool build_first = false;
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
};

/// A process that the server depends on: one to start, or one to find by its port or pid file.
struct DependencySpec {
    std::string command;
    std::string ready;  ///< A command that succeeds once it can be used.
    std::optional<std::uint16_t> port;
    std::optional<fs::path> pid_file;
    Duration start_timeout = 60s;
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
};

}  // namespace layerbench
