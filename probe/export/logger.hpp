#pragma once

#include <functional>
#include <string>

#include "metrics.hpp"

namespace layerbench::probe {

/// Gives `write` one logfmt line for each series that is not zero or empty, without a line feed:
/// `metric=stall_seconds name="reactor-0" count=1 p50=0.05 p99=0.05 max=0.05`.
void log_metrics(const Metrics& metrics, const std::function<void(const std::string&)>& write);

}  // namespace layerbench::probe
