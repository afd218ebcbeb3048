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

/// One route of a mix, in a turn or on one side of a pair.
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

/// One side of a pair under load for milliseconds.
struct Slice {
    Side side = Side::base;
    std::uint64_t requests = 0;
    double wall_ns = 0;
    std::optional<double> cpu_ns;
    double other_side_cpu_ns = 0;  ///< What the side without load used meanwhile.
    bool client_bound = false;
    std::map<std::string, double> dependency_cpu_ns;
    std::optional<std::uint64_t> failures;  ///< Among the requests, when the profile expects some.
    double other_side_wall_ns = 0;          ///< Over which `other_side_cpu_ns` was used: the lead-in too.
    std::uint64_t dropped = 0;              ///< Requests that the server read, and closed the connection on.
    std::uint64_t lead_in_requests =
        0;  ///< With their CPU time, they count only in the check for rare costs.
    double lead_in_cpu_ns = 0;
};

/// One side's part in a spell of volleys, in which the sides take runs of a few volleys in turn.
struct Volleys {
    Side side = Side::base;
    std::uint64_t requests = 0;
    std::optional<std::uint64_t> failures;
    std::uint64_t dropped = 0;
    double wall_ns = 0;            ///< Of its own volleys.
    std::optional<double> cpu_ns;  ///< Over the whole spell, so also between its volleys.

    /// The CPU time of each volley of each run. Absent where the server did not go back to sleep.
    std::vector<std::vector<std::optional<double>>> runs_cpu_ns;
    std::vector<double> runs_dependency_cpu_ns;  ///< Of all the dependencies together, if there are any.
};

/// One side of a pair as a whole. Latencies are from the merged histograms of its slices.
struct PairSide {
    std::optional<double> p50_us;
    std::optional<double> p99_us;
    std::optional<double> unloaded_p50_us;
    Readings readings;
    std::uint64_t sampled_replies = 0;  ///< Under load, to hold against its first replies.
    std::uint64_t changed_replies = 0;
    std::string change;  ///< What the first of those lacked.
    std::vector<RouteReading> routes;
    std::optional<bool> fell_behind;  ///< At a fixed rate: over 5% of the requests were never sent.
};

/// Two fresh processes, loaded in alternation. A pair is one sample.
struct Pair {
    std::vector<Slice> slices;
    std::vector<Slice> long_slices;
    PairSide base;
    PairSide head;
    double warmup_ms = 0;
    std::vector<Volleys> volleys;
};

/// How a pair is measured: a warm-up, some cycles of volleys and slices, and then load on one connection.
/// Times and numbers are per side.
struct PairPlan {
    double warmup_ms = 40;
    double lead_in_ms = 5;  ///< Unmeasured load before each slice, which refills the caches.
    double slice_ms = 20;
    unsigned slices = 6;       ///< In each cycle.
    double long_slice_ms = 0;  ///< One more slice, after half as long unmeasured. Zero for none.
    double unloaded_slice_ms = 5;
    unsigned unloaded_slices = 4;
    bool paused = false;  ///< A side is stopped while the other has the load.
    bool alone = false;   ///< A side runs to its end before the other starts.
    bool polls = false;   ///< The generator never sleeps.
    unsigned cycles = 1;
    double volleys_ms = 0;  ///< In each cycle. Zero for none.
    unsigned volleys_per_run = 4;
    unsigned requests_per_connection = 1;  ///< In a volley. More than one only where connections are few.

    bool varies = false;  ///< Requests differ, so each side is given the very same ones.
    /// After the slices, each route of a mix is sent alone, in batches of this size. Zero for a `then` step,
    /// which follows the batch before it.
    std::vector<unsigned> route_batches;
    unsigned route_rounds = 0;

    /// Where above zero, latency under load comes from two more slices this long, at the profile's rate.
    double rate_slice_ms = 0;
};

/// What one fresh process showed of one of the checks' metrics. Servers that were measured together have
/// their values from the same moments, place by place.
struct CheckSeries {
    std::vector<double> values;

    /// For a cost that is watched as it moves: the same readings at each earlier stage.
    std::vector<std::vector<double>> earlier;

    double resolution = 0;  ///< Below which so short a measurement tells nothing.
    bool alone = false;     ///< No other server ran meanwhile, so the host's speed is in its CPU times.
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
    std::optional<Search> search;
    std::map<CostBasis, OwnCosts> own_costs;
};

/// Two servers to hold against each other, and their pairs if any were measured.
struct ComparisonSamples {
    std::string base;
    std::string head;
    std::optional<PairPlan> plan;
    std::optional<std::size_t> planned_pairs;  ///< As many as there seemed time for. It sets the checkpoints.
    std::optional<double> seconds_per_pair;
    std::vector<Pair> long_pairs;
    std::vector<Pair> pairs;
    std::size_t pairs_for_rare_costs = 0;  ///< As many as hold enough load. A checkpoint falls there.
    bool rotated =
        false;  ///< Each pair was measured together with the same pair of every other rotated comparison.
};

/// Everything that was measured of one profile, or of one point of a sweep.
struct RunSamples {
    std::string profile;
    Point point;
    Conditions conditions;
    std::vector<ServerSamples> servers;
    std::vector<ComparisonSamples> comparisons;
};

}  // namespace layerbench
