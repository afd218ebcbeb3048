#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probe/snapshot.hpp"

// What servers that link the probe library say of themselves. Member names are the keys of the JSON result.
namespace layerbench {

/// One recorder's operations, over all of a service's processes.
struct ProbeReading {
    std::string dependency;  ///< Empty for the subject itself.
    probe::Snapshot snapshot;
};

struct Waits {
    std::uint64_t count = 0;
    double total_ns = 0;
    std::optional<double> longest_ns;
};

struct ReactorLoad {
    std::string name;
    std::uint64_t requests = 0;
    std::optional<double> cpu_ns;
};

/// From the subject's trackers.
struct Tracking {
    std::optional<Waits> stalls;  ///< Absent unless some event loop is watched.
    std::map<std::string, Waits> lock_waits;
    std::vector<ReactorLoad> reactors;
    std::optional<std::uint64_t> dropped_events;
};

struct Inside {
    std::vector<ProbeReading> probes;
    std::optional<Tracking> tracking;
    std::string unavailable;  ///< Why something that was published could not be read.

    /// The subject's recorder with the largest share of failures and fallbacks, leaving out those that
    /// saw under a hundredth as much as the busiest. Null if none has recorded anything.
    [[nodiscard]] const probe::Snapshot* own() const;
};

/// How many of a sample of requests failed or fell back, seen from outside or from inside.
struct FailureCount {
    std::uint64_t requests = 0;
    std::uint64_t failed = 0;

    FailureCount& operator+=(const FailureCount& more) {
        requests += more.requests;
        failed += more.failed;
        return *this;
    }

    [[nodiscard]] double share() const {
        return requests == 0 ? 0 : static_cast<double>(failed) / static_cast<double>(requests);
    }
};

/// Requests that ended within a moment of a recovery trial, and how many of them failed or fell back.
struct Moment {
    double at_ms = 0;  ///< Its end. The fault was cleared at zero.
    std::uint64_t operations = 0;
    std::uint64_t troubled = 0;
};

/// One server under continuous load, through a fault and beyond.
struct Recovery {
    double fault_at_ms = 0;
    std::vector<Moment> timeline;
};

}  // namespace layerbench
