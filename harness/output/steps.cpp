#include "harness/output/steps.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "harness/output/why.hpp"

namespace layerbench {
namespace {

constexpr unsigned bar_cells = 28;

std::string bar_of(const Layer& layer, const std::vector<Layer>& all) {
    double total = 0;
    for (const Layer& each : all) total += std::max(each.cpu_ns, 0.0);
    return layer.resolved && layer.cpu_ns > 0 ? format_bar(layer.cpu_ns / total, bar_cells) : "";
}

std::string signed_time(double ns) {
    return (ns < 0 ? "-" : "+") + format_time(std::abs(ns));
}

std::string step_cell(const Layer& layer, Metric metric, Footnotes& notes) {
    if (!layer.metrics.contains(metric)) return {};
    const Figure& step = layer.metrics.at(metric);
    if (!step.value) return notes.figure(layer.metrics, metric);
    if (metric.is_count()) return (step.steady == false ? "~" : "") + format_difference(*step.value);
    const std::string text = (*step.value < 0 ? "-" : "+") + format_value(metric, std::abs(*step.value));
    return step.low <= 0 && step.high >= 0 ? "(" + text + ")" : text;
}

}  // namespace

std::string layer_bar(const std::vector<Layer>& layers) {
    std::vector<std::string> parts;
    for (const Layer& layer : layers) {
        const std::string bar = bar_of(layer, layers);
        const double us = layer.cpu_ns / 1e3;
        parts.push_back(layer.resolved
                            ? fmt::format("{} {}{:.{}f}", layer.name, bar.empty() ? "" : bar + " ", us,
                                          std::abs(us) < 1 ? 2 : 1)
                            : fmt::format("{} ({:.1f})", layer.name, std::round(us * 10) / 10 + 0.0));
    }
    return parts.empty() ? "" : fmt::format("{} µs\n", fmt::join(parts, "   "));
}

std::vector<Row> rows_of_steps(const Run& run, Footnotes& notes) {
    std::set<Metric> metrics;
    for (const Layer& layer : run.layers) {
        for (const auto& [metric, figure] : layer.metrics) metrics.insert(metric);
    }
    std::vector<Row> rows{{"step", "", "CPU/request", "99% interval"}};
    for (const Metric metric : metrics)
        rows[0].emplace_back(metric->heading.empty() ? metric->label : metric->heading);
    for (const Layer& layer : run.layers) {
        Row& row = rows.emplace_back(Row{
            layer.name, layer.resolved ? bar_of(layer, run.layers) : "not resolved",
            signed_time(layer.cpu_ns),
            layer.low_ns < layer.high_ns ? signed_time(*layer.low_ns) + " to " + signed_time(*layer.high_ns)
                                         : ""});
        for (const Metric metric : metrics) row.push_back(step_cell(layer, metric, notes));
    }
    return rows;
}

std::string describe_floor(const Run& run) {
    if (run.layers.empty() || run.layers.front().parts.size() != 2) return {};
    const Layer& kernel = run.layers.front().parts[0];
    const Layer& asio = run.layers.front().parts[1];
    return fmt::format("Of {}, the kernel takes {}, and Asio {}.\n", run.layers.front().name,
                       format_time(kernel.cpu_ns),
                       !asio.resolved    ? "too little to resolve"
                       : asio.cpu_ns < 0 ? "saves " + format_time(-asio.cpu_ns) + " of that"
                                         : format_time(asio.cpu_ns));
}

std::vector<Row> kernel_rows(const Run& run) {
    static const std::map<std::string, std::string> remedies{
        {"sending", "Write each reply at once. On loopback, this holds its delivery too"},
        {"receiving", "Read once for a request: a short read means that there is no more"},
        {"polling", "Take many events from each wait, and do not register a socket again"},
        {"waking", "Keep a request on the thread that read it"},
        {"other", "Mostly entering and leaving the kernel: make fewer syscalls"}};
    if (run.layers.empty() || run.layers.front().parts.empty()) return {};
    std::vector<Row> rows{{"the kernel", "CPU/request", "to keep it low"}};
    for (const Layer& part : run.layers.front().parts.front().parts)
        rows.push_back({part.name, format_time(part.cpu_ns),
                        remedies.contains(part.name) ? remedies.at(part.name) : ""});
    return rows.size() > 1 ? rows : std::vector<Row>{};
}

std::string describe_step_causes(const Run& run) {
    std::string text;
    for (const Layer& layer : run.layers) {
        if (layer.why) text += fmt::format("{}: {}\n", layer.name, describe_why(*layer.why));
    }
    return text;
}

}  // namespace layerbench
