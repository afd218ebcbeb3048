#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/ladder/layers.hpp"
#include "harness/model/rungs.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/format.hpp"
#include "harness/output/inside.hpp"
#include "harness/output/latency.hpp"
#include "harness/output/routes.hpp"
#include "harness/output/text.hpp"

namespace layerbench {
namespace {

constexpr unsigned bar_cells = 28;

/// An interval this wide is too lopsided for "±", and its middle says little.
bool is_wide(const Interval& interval) {
    return interval.high > 1.5 * interval.low;
}

/// For "... times raw Beast".
std::string factor_of(const Ratio& ratio) {
    return ratio.interval && is_wide(*ratio.interval)
               ? fmt::format("between {:.2f} and {:.2f}", ratio.interval->low, ratio.interval->high)
               : fmt::format("{:.2f}", ratio.value);
}

std::string ratio_cell(const Run& run, const std::string& name) {
    if (name == ceiling_name(run.conditions.protocol)) return "ceiling";
    const auto cpu = run.contrast(name, Metric::cpu_ns_per_request).paired;
    if (!cpu) return no_figure;
    if (!cpu->interval) return fmt::format("{:.2f}", cpu->value);
    if (is_wide(*cpu->interval))
        return fmt::format("{:.2f} to {:.2f}", cpu->interval->low, cpu->interval->high);
    return fmt::format("{:.2f} ± {:.2f}", cpu->value,
                       std::ceil((cpu->interval->high - cpu->value) * 100) / 100);
}

std::string busy_cell(std::optional<double> share) {
    return share ? fmt::format("{:.0f}%", *share * 100) : no_figure;
}

/// The metrics that get a column after the fixed ones.
std::vector<Metric> further_columns(const Run& run) {
    std::vector<Metric> metrics =
        present_in(run.servers, metrics_where([](Metric metric) { return !metric->detail; }));
    for (const Metric fixed : {Metric::requests_per_second, Metric::latency_p50_us, Metric::latency_p99_us,
                               Metric::cpu_ns_per_request}) {
        std::erase(metrics, fixed);
    }
    return metrics;
}

bool took_turns(const Run& run) {
    return std::ranges::any_of(
        run.servers, [](const ServerResult& server) { return server.attempted_rounds.has_value(); });
}

std::string rung_table(const Run& run, Footnotes& notes) {
    const std::vector<Metric> further = further_columns(run);
    Row header{"rung", "req/s", "", "p50", "p99", "busy", "CPU/request", "vs ceiling"};
    for (const Metric metric : further)
        header.emplace_back(metric->heading.empty() ? metric->label : metric->heading);
    std::vector<Row> rows{header};
    for (const ServerResult& server : run.servers) {
        Row row{server.name + notes.about(server.name),
                notes.figure(server.metrics, Metric::requests_per_second),
                format_spread(server.metrics),
                notes.figure(server.metrics, Metric::latency_p50_us),
                notes.figure(server.metrics, Metric::latency_p99_us),
                busy_cell(server.cpu_busy_share) + "/" + busy_cell(server.generator_busy_share),
                notes.figure(server.metrics, Metric::cpu_ns_per_request),
                ratio_cell(run, server.name)};
        for (const Metric metric : further) row.push_back(notes.figure(server.metrics, metric));
        rows.push_back(std::move(row));
    }
    std::string alignment = "lrlrrrrl" + std::string(further.size(), 'r');
    if (!took_turns(run)) {
        const auto busy = std::ranges::find(header, "busy") - header.begin();
        for (Row& row : rows) row.erase(row.begin() + busy);
        alignment.erase(busy, 1);
    }
    return format_table(rows, alignment);
}

std::string legend(const Run& run) {
    if (!took_turns(run))
        return "vs ceiling: CPU, with its 99% interval · req/s and latency are from short slices of load\n";
    unsigned valid = 0;
    unsigned attempted = 0;
    std::vector<std::string> rates;
    for (const ServerResult& server : run.servers) {
        valid += server.valid_rounds.value_or(0);
        attempted += server.attempted_rounds.value_or(0);
        const auto ratio = run.contrast(server.name, Metric::requests_per_second).rounds;
        if (ratio && value_of(server.metrics, Metric::requests_per_second))
            rates.push_back(fmt::format("{} {:.2f}", server.name, ratio->median));
    }
    std::string text = fmt::format(
        "busy: server/generator · vs ceiling: CPU, with its 99% interval · {} of {} turns valid\n", valid,
        attempted);
    if (!rates.empty()) text += fmt::format("req/s vs ceiling: {}\n", fmt::join(rates, ", "));
    return text;
}

std::string layer_bar(const std::vector<Layer>& layers) {
    double total = 0;
    for (const Layer& layer : layers) total += std::max(layer.cpu_ns, 0.0);
    std::vector<std::string> parts;
    for (const Layer& layer : layers) {
        const std::string bar = format_bar(layer.cpu_ns / total, bar_cells);
        const double us = layer.cpu_ns / 1e3;
        parts.push_back(layer.resolved ? fmt::format("{} {} {:.{}f}", layer.name, bar, us, us < 1 ? 2 : 1)
                                       : fmt::format("{} ({:.1f})", layer.name, std::max(us, 0.0)));
    }
    return parts.empty() ? "" : fmt::format("{} µs\n\n", fmt::join(parts, "   "));
}

}  // namespace

std::string ladder_conclusion(const Run& run) {
    const ServerResult* app = run.server(subject_name());
    const auto cpu = run.contrast(subject_name(), Metric::cpu_ns_per_request).paired;
    const auto own = app == nullptr ? std::nullopt : value_of(app->metrics, Metric::cpu_ns_per_request);
    if (!own || !cpu || !cpu->interval)
        return "app's CPU per request was not resolved, so it has no layer cost.";
    const std::string& title = ceiling_of(run.conditions.protocol).title;
    if (reconnects_often(*app)) {
        return fmt::format("app costs {} times {}'s CPU, connections included: that is no layer cost.",
                           factor_of(*cpu), title);
    }
    if (const auto cheaper = rung_under_ceiling(run)) {
        const Ratio ratio = run.contrast(*cheaper, Metric::cpu_ns_per_request).paired.value();
        return fmt::format("app costs {} times {}, but that is no ceiling here: {} costs {} times it.",
                           factor_of(*cpu), title, *cheaper, factor_of(ratio));
    }
    if (cpu->interval->high < 1)
        return fmt::format("app is cheaper than {}, at {} times its CPU: it has no application step.", title,
                           factor_of(*cpu));
    if (cpu->interval->high <= 1.05)
        return fmt::format("app is within 5% of {}{}: what remains belongs to the stack.", title,
                           cpu->interval->low < 0.95 ? ", or cheaper" : "");
    if (cpu->interval->low <= 1 || is_wide(*cpu->interval)) {
        return fmt::format(
            "app is between {:.2f} and {:.2f} times {}'s CPU. More --repeats would narrow that.",
            cpu->interval->low, cpu->interval->high, title);
    }
    const double ceiling = *own / cpu->value;
    std::string text =
        fmt::format("app costs {:.2f} times {}: {} of each request ({:.0f}%) is above the ceiling.",
                    cpu->value, title, format_time(*own - ceiling), (1 - 1 / cpu->value) * 100);
    const std::string reference = rung_names(RungRole::reference).front();
    const auto stock = run.contrast(reference, Metric::cpu_ns_per_request).paired;
    if (stock && stock->interval && stock->interval->low > 1 && cpu->value > 0.9 * stock->value) {
        text += fmt::format("\nIf it is written like Beast's examples, that style alone ({}) costs {}.",
                            reference, format_time((stock->value - 1) * ceiling));
    }
    return text;
}

std::string render_ladder(const Result& result, const Run& run) {
    Footnotes notes{result, run};
    const ServerResult* app = run.server(subject_name());
    std::string text = describe_load(run.conditions) +
                       (took_turns(run) ? fmt::format(" · median of {} × {:g} s\n", run.conditions.repeats,
                                                      run.conditions.duration_s)
                                        : " · no rounds\n");
    if (app != nullptr) text += app->name + ": " + app->command + "\n" + tls_line(*app);
    text += "\n" + rung_table(run, notes) + "\n" + legend(run) + latency_legend(run) +
            (app == nullptr ? "" : describe_percentiles(*app)) + "\n" + layer_bar(run.layers) +
            ladder_conclusion(run) + "\n";
    if (app != nullptr) {
        for (const auto& [name, cpu_ns] : app->dependency_cpu_ns_per_request) {
            text += fmt::format("Its dependency {} uses a further {} of CPU per request.\n", name,
                                format_time(cpu_ns));
        }
        if (app->failed_share > 0)
            text += fmt::format("{} of its replies were expected failures; goodput is {} a second.\n",
                                format_share(*app->failed_share),
                                format_figure(app->metrics, Metric::goodput_per_second));
        text += route_table(route_rows(run, *app)) + render_inside(*app, app->name);
    }
    return text + notes.text();
}

}  // namespace layerbench
