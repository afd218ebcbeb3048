#pragma once

#include <string>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

/// Whether every counter rose by the same whole number per request in every window, which
/// background work would not allow.
bool is_exact(const CountSamples& samples);

/// Fills in a server's counts and the figures of its readings, and adds what must be said of them.
void summarize_counts(ServerResult& server, std::vector<Problem>& problems);

/// Head less base, for each count that both have.
Contrasts count_differences(const Figures& base, const Figures& head);

/// Gives a verdict to each count that votes and is steady on both sides.
void add_count_votes(const Figures& base, const Figures& head, Contrasts& contrasts);

}  // namespace layerbench
