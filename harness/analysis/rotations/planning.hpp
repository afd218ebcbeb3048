#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "harness/model/rotations.hpp"

// Fitting the rotations to the servers at hand. A slow server gets other numbers, and no other method.
namespace layerbench {

/// Within this, a server must answer a request on each of the default connections, unless one alone takes a
/// quarter of it.
inline constexpr Duration good_time = 1s;

/// How many connections to use with a server that served so many, of more. It leaves room, since a pool takes
/// a moment to notice that a connection has closed.
unsigned connections_for(unsigned served);

/// What examining one server showed.
struct ServerFacts {
    std::string name;
    Duration start_time{0};
    Duration warming_time{0};  ///< For the load's `warmup_requests`.
    Duration connect_time{0};  ///< For each connection, with its handshakes and its login.
    Duration lone_reply{0};
    Duration between_replies{0};  ///< At full load.
    Duration slow_reply{0};       ///< At full load: its p99.
    Duration shortest_run{0};     ///< In which its CPU time can be read.
    bool is_exclusive = false;
    std::vector<std::uint16_t> ports;
    std::vector<std::optional<Duration>> visit_times;  ///< For each route of a mix. A `then` step has none.
};

struct LoadFacts {
    unsigned connections = 1;
    unsigned requests_at_once = 1;  ///< On each.
    std::optional<Duration> warmup;
    std::uint64_t warmup_requests = 0;  ///< That the servers were seen to need.
    std::optional<double> rate;         ///< At which latency under load is to be taken.
    bool may_poll = false;              ///< The generator has a CPU of its own.
    bool fit_together = true;           ///< There are descriptors for all the servers' connections.
};

RotationPlan plan_rotations(const std::vector<ServerFacts>& servers, const LoadFacts& load);

/// About how long a lap takes, for all the servers.
Duration time_of_lap(const RotationPlan& plan, const std::vector<ServerFacts>& servers,
                     const LoadFacts& load);

/// CPU per request at one age of some processes.
struct Stage {
    std::uint64_t requests = 0;               ///< That each had served.
    std::vector<std::vector<double>> cpu_ns;  ///< For each server, a few readings.
};

/// The first stage at which the servers cost what they do at the last. If that is the last itself, they may
/// not be warm yet.
std::size_t first_warm_stage(const std::vector<Stage>& stages);

}  // namespace layerbench
