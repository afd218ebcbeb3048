#pragma once

#include <vector>

#include "harness/model/result.hpp"

// Memory, connections, ageing, stalls and streams.
namespace layerbench {

/// The least change that matters, from this level.
double least_change(Metric metric, double level);

/// Adds the figures of its checks.
void summarize_checks(ServerResult& server);

/// Head against base, with each interval at `z` deviations.
Contrasts check_differences(const ServerSamples& base, const ServerSamples& head, double z);

/// Says how each side failed under awkward clients, and where those gave up waiting for both.
void note_client_trouble(const Run& run, std::vector<Problem>& problems);

/// Says whether memory that grew with the requests levelled off, or could still.
void note_growth(const Run& run, std::vector<Problem>& problems);

}  // namespace layerbench
