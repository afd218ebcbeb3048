#pragma once

#include <string>
#include <vector>

#include "harness/result/result.hpp"

namespace layerbench {

double rate_of(const Turn& turn);

/// What took CPU time from the turn; empty when it is clean.
std::string contamination_of(const Turn& turn);

std::vector<Turn> clean_turns(const std::vector<Turn>& turns);

/// Fills in a server's figures from its turns, and returns what must be said beside them, with the
/// profile left blank. Timings are withheld unless more than half the rounds asked for are clean.
std::vector<Problem> summarize_turns(ServerResult& server, const Conditions& conditions);

/// For when there are no pairs. `unavailable` is why the server's CPU time cannot be read, if so.
void add_cpu_from_turns(ServerResult& server, const Conditions& conditions, const std::string& unavailable);

/// Adds the median and spread of head ÷ base over the rounds in which both were clean.
void add_round_ratios(const ServerResult& base, const ServerResult& head, Comparison& comparison);

}  // namespace layerbench
