#pragma once

#include "harness/render/sweep.hpp"
#include "harness/report/markup.hpp"

namespace layerbench {

/// Whichever of these a run has: layers, budgets, intervals, timings, latency, counts, call sites,
/// buckets and the inside view.
Html run_sections(const Result& result, const Run& run);

/// A sweep's charts, table and inside view.
Html curve_sections(const Result& result, Curve curve);

}  // namespace layerbench
