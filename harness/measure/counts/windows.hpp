#pragma once

#include <functional>

#include "harness/measure/counts/pacer.hpp"
#include "harness/model/samples.hpp"

namespace layerbench {

/// Reads running totals, by name.
using ReadTotals = std::function<Totals()>;

/// How much each total rose.
Totals rise_between(Totals before, const Totals& after);

/// For a counter that is too slow to read after each request. Warms the server up, then differences the
/// totals across three windows of equal numbers of requests. If those are not exact, it also watches the
/// server with no requests at all, and if it works then, takes a window at half the pace.
CountSamples count_in_windows(Pacer& pacer, Counter counter, unsigned most_requests, const ReadTotals& read);

}  // namespace layerbench
