#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/result/inside.hpp"
#include "harness/result/names.hpp"

// What trials record. Member names are the keys of the JSON result.
namespace layerbench {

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
};

/// From the merged histograms of one side's slices.
struct PairLatency {
    std::optional<double> p50_us;
    std::optional<double> p99_us;
    std::optional<double> unloaded_p50_us;
};

/// Two fresh processes, loaded in alternation. A pair is one sample.
struct Pair {
    std::vector<Slice> slices;
    std::vector<Slice> long_slices;
    PairLatency base;
    PairLatency head;
};

/// How a pair is measured. Times are per side.
struct PairPlan {
    double warmup_ms = 40;
    double lead_in_ms = 5;  ///< Unmeasured load before each slice, which refills the caches.
    double slice_ms = 20;
    unsigned slices = 6;
    double long_slice_ms = 0;  ///< One more slice, after half as long unmeasured. Zero for none.
    double unloaded_slice_ms = 5;
    unsigned unloaded_slices = 4;
    bool paused = false;  ///< A side is stopped while the other has the load.
    bool alone = false;   ///< A side runs to its end before the other starts.
};

/// Where some of a request's allocations come from.
struct Site {
    std::string location;  ///< The nearest frame in the user's own code: file:line, or module+offset.
    std::string function;
    std::string via;  ///< The library function that it called, if any.
    double allocations_per_request = 0;
    double bytes_per_request = 0;
};

}  // namespace layerbench
