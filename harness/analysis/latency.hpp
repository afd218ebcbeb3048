#pragma once

#include <cstdint>
#include <vector>

#include "harness/model/result.hpp"

// Percentiles: how many samples they need, how far they can be trusted, and what they were timed from.
namespace layerbench {

/// So many that one lies beyond the percentile. With fewer, it is only the slowest reply.
std::uint64_t fewest_samples_for(double percentile);

/// So many that five do, which is the least that bounds it from above at 99%.
inline std::uint64_t enough_samples_for(double percentile) {
    return 5 * fewest_samples_for(percentile);
}

/// The shares of so many independent samples between which the true percentile lies, 99 times in 100.
Interval percentile_bounds(double percentile, std::uint64_t samples);

/// Gives the server its percentiles, as medians over these turns. `reason` is why there may be none.
void summarize_latency(ServerResult& server, const std::vector<Turn>& turns, const std::string& reason,
                       std::vector<Problem>& problems);

/// Of the latency under load that the run's pairs give.
LatencyKind latency_kind_in_pairs(const Run& run);

/// Says of each of the run's latencies which kind it is.
void label_latencies(Run& run);

}  // namespace layerbench
