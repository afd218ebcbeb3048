#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/capacity.hpp"
#include "harness/model/conditions.hpp"
#include "harness/model/count_samples.hpp"
#include "harness/model/figures.hpp"
#include "harness/model/hotspots.hpp"
#include "harness/model/inside.hpp"
#include "harness/model/metrics.hpp"
#include "harness/model/names.hpp"
#include "harness/model/point.hpp"
#include "harness/model/rotations.hpp"

// What measurements record, and all that analysis needs. Member names are the keys of the JSON result.
namespace layerbench {

/// Values of metrics that a sample has no member of its own for.
using Readings = std::map<Metric, double>;

inline std::optional<double> reading_of(const Readings& readings, Metric metric) {
    return readings.contains(metric) ? std::optional{readings.at(metric)} : std::nullopt;
}

struct TurnErrors {
    std::uint64_t connect = 0;
    std::uint64_t read = 0;
    std::uint64_t write = 0;
    std::uint64_t status = 0;
    std::uint64_t timeout = 0;
};

/// One remote generator's part in a turn.
struct GeneratorShare {
    std::string via;
    std::uint64_t requests = 0;
    double wall_ns = 0;
    double cpu_ns = 0;
};

/// One route of a mix, in a turn.
struct RouteReading {
    std::uint64_t requests = 0;  ///< Within the mix, under load.
    Readings readings;
};

/// The most that any one of our CPUs lost, as shares of its time.
struct WorstCpu {
    double other_share = 0;  ///< To other processes.
    double steal_share = 0;
    double sibling_share = 0;  ///< For which they ran on the other thread of its core.
};

/// One fresh server under load for seconds.
struct Turn {
    unsigned round = 0;
    std::uint64_t requests = 0;
    std::optional<std::uint64_t> failures;  ///< Among those, when the profile expects some.

    double wall_ns = 0;
    std::optional<double> server_cpu_ns;
    double generator_cpu_ns = 0;
    std::map<std::string, double> dependency_cpu_ns;
    std::vector<double> thread_cpu_ns;  ///< Of the server's threads that did any work.
    std::optional<double> latency_p50_us;
    std::optional<double> latency_p99_us;
    std::string latency_unavailable;
    TurnErrors errors;
    bool client_bound = false;
    std::optional<double> other_cpu_share;  ///< Of our CPUs' time, taken by other processes.
    double steal_share = 0;
    double throttled_share = 0;
    std::string contaminated;  ///< The cause, for a turn that was dropped.
    std::vector<GeneratorShare> generators;
    std::optional<Inside> inside;
    Readings readings;
    std::vector<RouteReading> routes;
    std::optional<double> latency_p999_us;
    std::map<Metric, Interval> latency_intervals;  ///< Of its percentiles, from their number of samples.
    std::optional<double> generator_late_p99_us;   ///< At a fixed rate.
    std::optional<bool> was_stopped;               ///< The harness was, as by Ctrl-Z.
    std::optional<WorstCpu> worst_cpu;
};

BOOST_DEFINE_ENUM_CLASS(Side, base, head)

/// What one fresh process showed of one of the checks' metrics. Servers that were measured together have
/// their values from the same moments, place by place.
struct CheckSeries {
    std::vector<double> values;

    /// For a cost that is watched as it moves: the same readings at each earlier stage.
    std::vector<std::vector<double>> earlier;

    double resolution = 0;  ///< Below which so short a measurement tells nothing.
    bool alone = false;     ///< No other server ran meanwhile, so the host's speed is in its CPU times.
    std::optional<bool> is_lower_bound;  ///< A wait was given up, or the generator limited a rate.
    std::string failure;  ///< Where the value says that it failed: how. It reads on from "the server".
    std::string unavailable;
};

/// The furthest that any process of a server was followed.
struct Age {
    std::uint64_t requests = 0;
    double seconds = 0;
};

struct ServerSamples {
    std::string name;
    std::string command;
    std::string revision;                           ///< When it was built from git.
    std::optional<double> requests_per_connection;  ///< For a server that closes connections.
    bool busy_polls = false;
    std::string cpu_unavailable;  ///< Why its CPU time cannot be read, if so.
    std::optional<TlsFacts> tls;
    std::map<Counter, CountSamples> counts;
    std::map<Counter, std::vector<CountSamples>> recounts;  ///< Each in one more process.
    std::map<Metric, std::vector<CheckSeries>> checked;     ///< A series for each pass.
    std::optional<Age> age;
    std::vector<Site> leak_sites;  ///< Of the blocks that were never freed.
    std::optional<CpuSamples> cpu_samples;
    std::vector<Recovery> recoveries;
    std::vector<Turn> turns;
    std::vector<RotationSamples> rotations;  ///< Those of a run's servers match place by place.
    std::optional<Search> search;
    std::map<CostBasis, OwnCosts> own_costs;
    std::map<CostBasis, OwnCosts> costs_below;  ///< Of the rung below, as taken beside `own_costs`.
    std::map<std::string, double> kernel_work;  ///< Of the floor: the share of each kind.
    std::string program_hash;                   ///< Of the path of the file that a comparison's side runs.
};

/// Two servers to hold against each other.
struct ComparisonSamples {
    std::string base;
    std::string head;
};

/// A ranking's last rotations, in which the winner must show its lead again.
struct Final {
    std::string winner;
    std::string runner_up;
    std::size_t first_rotation = 0;
};

/// Everything that was measured of one profile, or of one point of a sweep.
struct RunSamples {
    std::string profile;
    Point point;
    Conditions conditions;
    std::vector<ServerSamples> servers;
    std::vector<ComparisonSamples> comparisons;
    std::optional<RotationPlan> plan;                ///< Where timings were asked of rotations.
    std::optional<double> seconds_in_laps;           ///< Of the rotations' time, with their starts.
    std::optional<double> interrupt_ns_per_request;  ///< That the kernel left off the servers' clocks.
    std::optional<Final> final;                      ///< Of a ranking.
};

}  // namespace layerbench
