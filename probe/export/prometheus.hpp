#pragma once

#include <string>
#include <string_view>

#include "metrics.hpp"

namespace layerbench::probe {

inline constexpr std::string_view prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

/// Prometheus's text format. Every name starts with `probe_`, and counts end in `_total`. Durations
/// are histograms whose bounds go up by fours, from about 1 µs to 17 s.
std::string to_prometheus(const Metrics& metrics);

}  // namespace layerbench::probe
