#pragma once

#include <string>

#include "harness/model/result.hpp"

// A result's figures for other programs.
namespace layerbench {

/// A row for each figure, the absent ones included. No cell can be taken for a formula.
std::string render_csv(const Result& result);

/// Bencher Metric Format. Absent figures are left out.
std::string render_bencher(const Result& result);

/// For github-action-benchmark, whose files each hold the figures of one direction.
std::string render_action_benchmark(const Result& result, Better direction);

}  // namespace layerbench
