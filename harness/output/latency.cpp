#include "harness/output/latency.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/output/format.hpp"

namespace layerbench {

std::optional<LatencyKind> latency_kind_in(const Figures& figures) {
    const auto median = figures.find(Metric::latency_p50_us);
    return median == figures.end() ? std::nullopt : median->second.latency_kind;
}

std::string title_of(LatencyKind kind) {
    return kind == LatencyKind::from_send  ? "from send"
           : kind == LatencyKind::from_due ? "from due"
                                           : "wrk-corrected";
}

std::string explain_latency(std::optional<LatencyKind> kind) {
    if (!kind) return {};
    return fmt::format(
        "Latency is {}: {}.\n", title_of(*kind),
        kind == LatencyKind::from_send  ? "at full load, from each request's sending to its reply"
        : kind == LatencyKind::from_due ? "from when each request should have been sent, to its reply"
                                        : "at full load, with samples that wrk adds for each slow reply");
}

std::string format_range(const Figures& figures, Metric metric) {
    const auto found = figures.find(metric);
    if (found == figures.end() || !found->second.low || !found->second.high) return {};
    return format_value(metric, *found->second.low) + " to " + format_value(metric, *found->second.high);
}

std::string describe_percentiles(const ServerResult& server) {
    std::vector<std::string> parts;
    for (const Metric metric : metrics_where([](Metric each) { return each->percentile > 0; })) {
        if (const std::string range = format_range(server.metrics, metric); !range.empty())
            parts.push_back(
                fmt::format("{} {} ({})", label_of(metric), format_figure(server.metrics, metric), range));
    }
    return parts.empty() ? "" : fmt::format("{}: {}\n", server.name, fmt::join(parts, ", "));
}

std::string latency_legend(const Run& run) {
    std::optional<LatencyKind> kind;
    for (const ServerResult& server : run.servers) kind = kind ? kind : latency_kind_in(server.metrics);
    if (!run.conditions.rate_per_second || !run.plan) return explain_latency(kind);
    const bool took_turns = !run.servers.front().turns.empty();
    return explain_latency(kind) +
           (took_turns
                ? "The offered rate applies to req/s, latency and busy. CPU/request and the layers are at "
                  "full load.\n"
                : "The offered rate applies to p50 and p99. CPU/request and req/s are at full load.\n");
}

}  // namespace layerbench
