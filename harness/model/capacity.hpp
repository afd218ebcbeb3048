#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/names.hpp"

// The search for the highest rate that holds some limits. Member names are the keys of the JSON result.
namespace layerbench {

/// At most a share of the requests may take longer than a time. Without a time: may fail or fall back.
struct Limit {
    double allowed_share = 0;
    std::optional<double> latency_us;
};

struct LatencyCount {
    double us = 0;
    std::uint64_t count = 0;
};

/// How many CPUs' worth of time each party used.
struct CpuUse {
    std::optional<double> server;
    double busiest_thread = 0;
    std::map<std::string, double> dependencies;
    bool generator_is_full = false;
};

/// One run at a fixed rate.
struct Step {
    unsigned round = 0;  ///< Steps of two servers in one round had the same rate and arrivals.
    double rate_per_second = 0;
    double seconds = 0;
    std::vector<double> beyond;  ///< For each limit, the share of the requests that broke it.

    /// The share of the offered load that piled up unserved. However loose the limits, that cannot go on.
    double backlog_share = 0;

    /// For each limit, the share of the time in which the host stalled us for long enough to threaten it.
    std::vector<double> stalled;
    std::string contaminated;  ///< As for a turn.
    double failed_share = 0;
    CpuUse cpus;
    std::vector<LatencyCount> latencies;  ///< To within 2%.
};

/// A warm server at full load, which shows what runs out first.
struct FullLoad {
    double goodput_per_second = 0;
    CpuUse cpus;
    unsigned server_cpus = 1;
    unsigned dependency_cpus = 0;  ///< None where they share the server's.
};

struct Search {
    FullLoad full_load;
    unsigned repeats = 1;  ///< So many runs confirm a rate.
    std::vector<Step> steps;
    std::vector<Step> unbroken;  ///< Long runs, which meet the pauses that short ones step over.
};

BOOST_DEFINE_ENUM_CLASS(Bottleneck, server_cpu, one_reactor, dependency, waiting, errors, unknown, generator,
                        connections, host)

/// Whether the measurement gave way before the server did, so that the server holds at least the rate found.
inline bool is_not_the_server(Bottleneck cause) {
    return cause == Bottleneck::generator || cause == Bottleneck::connections || cause == Bottleneck::host;
}

struct Percentile {
    double share = 0;
    std::optional<double> us;  ///< Absent where the requests were too few.
};

/// All the runs at one rate, together.
struct CurvePoint {
    double rate_per_second = 0;
    unsigned runs = 0;
    unsigned held = 0;
    unsigned dropped = 0;  ///< Further runs, which the host spoiled.
    bool holds = false;
    bool falls_behind = false;
    std::vector<Percentile> percentiles;
    double failed_share = 0;
    std::optional<double> cpu_busy_share;
};

struct Capacity {
    std::optional<Bottleneck> gave_way;  ///< Absent if no rate was seen to miss.
    std::string dependency;              ///< The one that gave way.
    bool at_least = false;
    std::vector<CurvePoint> curve;
    std::optional<double> unbroken_s;  ///< The length of the run that confirmed the answer.
};

}  // namespace layerbench
