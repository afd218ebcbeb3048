#pragma once

#include <set>
#include <vector>

#include "harness/analysis/verdict/verdict.hpp"

// Memory, connections, ageing, stalls and streams. A check votes only on clear evidence: a change beyond a
// wide margin, in nearly all the readings of a pass, and again in further passes with fresh processes.
namespace layerbench {

/// The least change that matters, from this level.
double least_change(Metric metric, double level);

/// Adds the figures of its checks.
void summarize_checks(ServerResult& server);

/// Head against base. A metric has a verdict only where every pass found the same change: `inconclusive`
/// until enough have.
Contrasts check_differences(const ServerSamples& base, const ServerSamples& head);

/// The metrics in which a change has been found, but not yet often enough.
std::set<Metric> unconfirmed(const ServerSamples& base, const ServerSamples& head);

/// Adds the checks' votes to what timings and counts decided. A trade is `mixed`, unless `decide_by` settles
/// it.
Decision decide_with_checks(Decision so_far, const Contrasts& contrasts, std::optional<Metric> decide_by);

/// Says whether memory that grew with the requests levelled off, or could still.
void note_growth(const Run& run, std::vector<Problem>& problems);

}  // namespace layerbench
