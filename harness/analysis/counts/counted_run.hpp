#pragma once

#include <vector>

#include "harness/model/result.hpp"

// What one counter's samples say of the one process that they were taken from.
namespace layerbench {

struct CountedRun {
    Figures metrics;
    std::map<Metric, Parts> parts;
    std::vector<Site> sites;  ///< Most frequent first.
};

CountedRun summarize_run(Counter counter, const CountSamples& samples);

/// Whether every total rose by the same whole number per request in every window, besides what the
/// idle window shows a reading to cost.
bool is_exact(const CountSamples& samples);

/// Whether every total rose by as much in each window as in the others.
bool is_even(const CountSamples& samples);

/// How many more allocations a request made under load than can be explained by those on one connection, or
/// zero. It goes by all the load, so that a rare burst is not left out.
double unexplained_under_load(const CountSamples& samples);

/// By how much a count under load may differ from this one on one connection, and not contradict it.
double room_under_load(double count);

}  // namespace layerbench
