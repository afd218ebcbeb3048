#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "loadgen/histogram.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

/// Part `index` of `total` split into `parts` that differ by one at most.
inline std::uint64_t share_of(std::uint64_t total, std::uint64_t parts, std::uint64_t index) {
    return total / parts + (index < total % parts ? 1 : 0);
}

/// When a burst of load stops sending: at whichever limit comes first.
struct Burst {
    Duration time = std::chrono::hours{24};
    std::uint64_t requests = std::numeric_limits<std::uint64_t>::max();

    /// Requests per second, each timed from its scheduled moment. Without it, a connection sends
    /// as soon as it has been answered.
    std::optional<double> rate;

    /// Poll rather than sleep, which keeps the generator's own wake-up out of the latency.
    bool spin = false;
    double phase = 0;  ///< At a fixed rate: when the first request is due, as a share of the interval.

    /// What falls to one of several generators or threads. At a fixed rate they take the moments in turn.
    [[nodiscard]] Burst share(std::size_t parts, std::size_t index) const;
};

/// What happened in a burst, from its first request to its last reply.
struct Tally {
    std::uint64_t requests = 0;  ///< Answered correctly, or with an expected failure.
    std::uint64_t failures = 0;
    std::uint64_t bytes = 0;
    std::uint64_t reconnects = 0;
    unsigned served_connections = 0;  ///< Those answered at least once before sending stopped.
    Duration elapsed{0};
    Duration cpu{0};  ///< The generator's own, over all its threads.
    Histogram latency;
    Histogram good_latency;      ///< Of all but the failures. Kept only when failures are expected.
    std::uint64_t late = 0;      ///< At a fixed rate: sent more than 1 ms after their moment.
    std::uint64_t unsent = 0;    ///< At a fixed rate: still waiting when time ran out.
    std::optional<Fault> fault;  ///< The first one, which ended the burst.

    /// Adds what another generator or thread did at the same time.
    void merge(Tally part);

    /// Whether a fixed rate was missed by enough to matter.
    [[nodiscard]] bool fell_behind() const { return (late + unsent) * 20 > requests; }
};

}  // namespace layerbench::loadgen
