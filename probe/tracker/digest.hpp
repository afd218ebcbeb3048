#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "options.hpp"
#include "pair_table.hpp"

namespace layerbench::probe {

/// Turns events into figures. Only the reader touches it.
class Digest {
public:
    Digest(const TrackerOptions& options, Clock clock)
        : options_{options}, clock_{clock}, pairs_{options.open_operations} {}

    /// Whether the event can be believed. One that cannot is counted, and must not be added.
    bool admits(const Event& event, std::size_t labels, Ticks now);
    /// Returns the duration that the event gives, if any.
    std::optional<std::chrono::nanoseconds> add(const Event& event);
    /// `now` is from before the channel was last drained.
    void expire(Ticks now);
    void clear();

    /// `names` is indexed by label.
    void report(const std::vector<std::string>& names, Telemetry& telemetry) const;

private:
    using Tallies = std::map<std::uint32_t, DurationTally>;

    TrackerOptions options_;
    Clock clock_;
    PairTable pairs_;
    std::map<EventKind, Tallies> tallies_;
    std::map<std::uint32_t, std::uint64_t> starved_;
    std::map<std::uint32_t, EventTotals> events_;
    Unpaired unpaired_;
};

}  // namespace layerbench::probe
