#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/model/inside.hpp"
#include "harness/model/metrics.hpp"

// A rotation starts a fresh process of each server, and moves the load quickly among them. Member names are
// the keys of the JSON result.
namespace layerbench {

/// How the load goes round. It is made once, from what examining the servers showed.
struct RotationPlan {
    double warmup_ms = 0;               ///< The least that a process is loaded before it is measured.
    std::uint64_t warmup_requests = 0;  ///< Likewise, for servers that were seen to need more.
    bool alone = false;                 ///< Each server runs to its end before the next starts.
    bool polls = false;                 ///< The generator never sleeps.
    bool primes = false;                ///< New connections get a volley that is not measured.

    // In a lap, the servers take runs of volleys in turn, and then each gets lone requests.
    unsigned laps = 0;
    unsigned laps_per_connection = 1;
    unsigned volley_connections = 0;
    unsigned volleys_per_run = 1;
    double run_us = 0;                     ///< About how long the slowest server takes for a run.
    std::map<std::string, unsigned> runs;  ///< In a lap, by server.
    unsigned lone_requests = 0;            ///< Zero where a volley is itself one.
    /// Each route of a mix is also sent alone, in a batch of this size. Zero for a `then` step, which follows
    /// the batch before it.
    std::vector<unsigned> route_batches;

    // In a life, they take slices of sustained load.
    double slice_ms = 0;  ///< For the slowest server. The others get as many requests.
    unsigned slices_per_connection = 1;
    double rate_slice_ms = 0;  ///< Above zero, latency comes from further slices, at the profile's rate.
};

/// Each metric's readings, in the order taken. Within a rotation, the servers' readings match place by place.
using Series = std::map<Metric, std::vector<double>>;

/// The ways in which a server did less than the whole work.
struct Shortfalls {
    FailureCount failed;   ///< As the profile expects some to.
    FailureCount dropped;  ///< Read, and closed on without a reply.
    FailureCount changed;  ///< Of the replies that were held against its first ones.
    std::string change;    ///< What the first of those lacked.
};

/// What one process showed in its rotation.
struct RotationSamples {
    Series readings;
    std::vector<Series> routes;
    Shortfalls shortfalls;
    std::optional<unsigned> layout;  ///< Which way its program was linked, if there were several.
    std::optional<unsigned> place;   ///< In the order in which the servers were started, from 0.
    // Of its slices.
    unsigned slices = 0;
    unsigned client_bound_slices = 0;
    unsigned slices_behind = 0;  ///< At a fixed rate: over 5% of the requests were never sent.
    std::uint64_t loaded_requests = 0;
    std::map<std::string, double> dependency_cpu_ns;
};

}  // namespace layerbench
