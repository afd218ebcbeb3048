#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>

#include "durations.hpp"
#include "record.hpp"
#include "resources.hpp"

namespace layerbench::probe {

/// The total of a counter.
struct Sum {
    std::int64_t value = 0;

    Sum& operator+=(Sum other) noexcept { return *this = {wrapping_sum(value, other.value)}; }
    Sum& operator-=(Sum other) noexcept { return *this += Sum{wrapping_sum(~other.value, 1)}; }
    bool operator==(const Sum&) const = default;
};

/// One class of failure or fallback.
struct Cause {
    ByOutcome<std::uint64_t> counts;
    std::string example;  ///< One of its messages.

    Cause& operator+=(const Cause& other);
    bool operator==(const Cause&) const = default;
};

/// How often each value of one note was seen.
struct NoteSummary {
    std::map<std::string, ByOutcome<std::uint64_t>> values;
    ByOutcome<std::uint64_t> other;  ///< Values that found no room.

    bool operator==(const NoteSummary&) const = default;
};

/// What a recorder has seen. Counts are of the sampled operations; resources are the whole process's.
struct Snapshot {
    static constexpr int format = 1;

    std::string name;
    std::uint32_t sample_period = 1;
    ByOutcome<Durations> durations;
    std::map<std::string, Cause> causes;
    ByOutcome<std::uint64_t> from_upstream;
    std::map<std::string, ByOutcome<Sum>> counters;
    std::map<std::string, NoteSummary> notes;
    Overflow overflow;
    Resources resources;

    [[nodiscard]] std::uint64_t count() const { return successes() + fallbacks() + failures(); }
    [[nodiscard]] std::uint64_t successes() const { return durations.success.count; }
    [[nodiscard]] std::uint64_t fallbacks() const { return durations.fallback.count; }
    [[nodiscard]] std::uint64_t failures() const { return durations.failure.count; }
    /// From 0 to 1; absent when nothing was recorded.
    [[nodiscard]] std::optional<double> share(Outcome outcome) const;
    [[nodiscard]] Durations overall() const { return durations.total(); }

    /// Throws std::invalid_argument if the two were sampled differently, as their sum would mislead.
    void merge(const Snapshot& other);
    /// What happened after `earlier`, a snapshot of the same recorders. Throws std::invalid_argument
    /// if it cannot be one, as after a reset.
    [[nodiscard]] Snapshot since(const Snapshot& earlier) const;

    bool operator==(const Snapshot&) const = default;
};

std::string to_json(const Snapshot& snapshot);
std::ostream& operator<<(std::ostream& out, const Snapshot& snapshot);

}  // namespace layerbench::probe
