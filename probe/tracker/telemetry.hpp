#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "../durations.hpp"
#include "channel.hpp"

namespace layerbench::probe {

/// Delivered events that gave no figure.
struct Unpaired {
    std::uint64_t overlaps = 0;        ///< Starts replaced by a later one with the same id.
    std::uint64_t collisions = 0;      ///< Starts pushed out of a full table.
    std::uint64_t missing_starts = 0;  ///< Ends for which no start came.
    std::uint64_t stale = 0;           ///< Starts for which no end came in time.
    std::uint64_t malformed = 0;       ///< Of an unknown kind or label, or with an impossible time.

    bool operator==(const Unpaired&) const = default;
};

struct EventTotals {
    std::uint64_t count = 0;
    std::uint64_t sum = 0;
};

struct ProcessSample {
    std::int64_t user_ns = 0;
    std::int64_t kernel_ns = 0;
    std::optional<std::int64_t> resident_bytes;
    std::optional<std::uint64_t> descriptors;
    std::uint64_t voluntary_switches = 0;
    std::uint64_t involuntary_switches = 0;
};

struct HeapSample {
    std::optional<std::uint64_t> size_bytes;  ///< These two are absent unless the allocator is glibc's.
    std::optional<std::uint64_t> used_bytes;
    std::uint64_t page_faults = 0;
    std::optional<std::uint64_t> allocations;  ///< These two are absent until `count_allocation` is called.
    std::optional<std::uint64_t> allocated_bytes;
};

struct ReactorSample {
    std::optional<std::int64_t> cpu_ns;  ///< Absent once its thread has ended.
    std::uint64_t open_connections = 0;
    std::uint64_t accepted_connections = 0;
    std::uint64_t requests = 0;
    std::optional<std::int64_t> since_beat_ns;
};

/// A tracker's figures at one moment. Maps are by the emitter's name, and what is off is absent.
/// Figures from events run from the last reset; samples run from the start of the process.
struct Telemetry {
    static constexpr int format = 1;

    std::string name;
    std::map<std::string, Durations> stalls;
    std::map<std::string, Durations> lock_waits;
    std::map<std::string, Durations> dispatch_delays;
    std::map<std::string, std::uint64_t> starved;  ///< Dispatch delays beyond the threshold.
    std::map<std::string, Durations> operations;
    std::map<std::string, EventTotals> events;
    Unpaired unpaired;

    std::optional<ProcessSample> process;
    std::optional<HeapSample> heap;
    std::map<std::string, ReactorSample> reactors;
    std::optional<Accounts> accounts;
    std::map<std::string, double> gauges;
};

std::string to_json(const Telemetry& telemetry);

}  // namespace layerbench::probe
