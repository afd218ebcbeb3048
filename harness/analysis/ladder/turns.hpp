#pragma once

#include <string>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

double rate_of(const Turn& turn);

/// How many CPUs the server could have kept busy: those that it was given or, if it was found running, one
/// for each thread that worked.
unsigned cpus_within_reach(const Turn& turn, const Conditions& conditions);

/// What took CPU time from the turn; empty when it is clean.
std::string contamination_of(const Turn& turn);

std::vector<Turn> clean_turns(const std::vector<Turn>& turns);

/// Fills in a server's figures from its turns, and adds what must be said beside them. Timings are
/// withheld unless more than half the rounds asked for are clean. A CPU figure that is already there stays.
void summarize_turns(ServerResult& server, const Conditions& conditions, std::vector<Problem>& problems);

/// Adds the median and spread of head ÷ base over the rounds in which both were clean.
void add_round_ratios(const ServerResult& base, const ServerResult& head, Comparison& comparison);

}  // namespace layerbench
