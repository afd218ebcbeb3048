#pragma once

#include <optional>
#include <string>

#include "harness/model/result.hpp"

// What must be said beside a latency.
namespace layerbench {

/// Of the latency under load. Nothing if there is none.
std::optional<LatencyKind> latency_kind_in(const Figures& figures);

/// "from send", "from due" or "wrk-corrected".
std::string title_of(LatencyKind kind);

/// A line that says what such a latency runs from.
std::string explain_latency(std::optional<LatencyKind> kind);

/// "1.10 ms to 1.31 ms", or nothing.
std::string format_range(const Figures& figures, Metric metric);

/// A line with each percentile that has an interval. Empty if none has.
std::string describe_percentiles(const ServerResult& server);

/// The kind of the run's latencies, and which of its figures were taken at a fixed rate, if any.
std::string latency_legend(const Run& run);

}  // namespace layerbench
