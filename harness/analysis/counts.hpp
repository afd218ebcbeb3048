#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/result/result.hpp"

namespace layerbench {

using Totals = std::map<std::string, double>;

/// How much each counter rose between two readings.
struct Window {
    double seconds = 0;
    Totals counts;
};

struct CountSamples {
    unsigned requests = 0;  ///< In each window.
    std::vector<Window> windows;
    std::optional<Window> idle;  ///< With no requests.
};

/// By how much per request the windows may differ and still be steady.
struct Tolerance {
    double absolute = 0;
    double relative = 0;
};

/// Whether every counter rose by the same whole number per request in every window, which
/// background work would not allow.
bool is_exact(const CountSamples& samples);

/// The mean and spread over the windows, less what the server does when idle.
Figure per_request(const CountSamples& samples, const std::string& name, Tolerance tolerance = {});

/// Adds each rung's counts less beast's to its comparison, where both were taken.
void add_count_steps(Run& run);

/// Adds head less base for each count. Steady allocations and syscalls vote, and where time is the
/// same they decide; they also settle a mixed verdict when `decide_by` names them.
void weigh_counts(const ServerResult& base, const ServerResult& head, std::optional<Metric> decide_by,
                  Comparison& comparison);

}  // namespace layerbench
