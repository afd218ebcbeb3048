#pragma once

#include "harness/output/markup.hpp"
#include "harness/output/sweep.hpp"

namespace layerbench {

/// Whichever of these a run has: layers, budgets, intervals, timings, latency, counts, call sites,
/// buckets and the inside view.
Html run_sections(const Run& run);

/// A sweep's charts, table and inside view.
Html curve_sections(const Result& result, Curve curve);

}  // namespace layerbench
