#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/output/footnotes.hpp"
#include "harness/output/format.hpp"

namespace layerbench {

/// The runs of one profile, a point each, every one with a server.
using Curve = std::span<const Run>;

std::vector<Curve> curves_of(const Result& result);

/// What to draw against the axis: goodput or req/s, p99 if it is of one kind, and CPU per request.
std::vector<Metric> plotted_metrics(Curve curve);

/// The request, and the load that all points share.
std::string describe_curve(Curve curve);

/// What each kind of latency on the curve runs from.
std::string latency_legend(Curve curve);

/// A heading, then a row for each point.
std::vector<Row> sweep_rows(Curve curve, Footnotes& notes);

/// The points with the highest and the lowest throughput, of those for which the host had the cores.
std::string sweep_conclusion(const Result& result, Curve curve);

/// The inside view at the point that shows most, and how resources move with failures.
std::string explain_curve(Curve curve);

std::string render_sweep(const Result& result);

}  // namespace layerbench
