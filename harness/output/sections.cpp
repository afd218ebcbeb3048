#include "harness/output/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/rotations/timings.hpp"
#include "harness/model/rungs.hpp"
#include "harness/output/charts.hpp"
#include "harness/output/checks.hpp"
#include "harness/output/flame.hpp"
#include "harness/output/gate.hpp"
#include "harness/output/hotspots.hpp"
#include "harness/output/inside.hpp"
#include "harness/output/latency.hpp"
#include "harness/output/own_costs.hpp"
#include "harness/output/ranking.hpp"
#include "harness/output/routes.hpp"
#include "harness/output/steps.hpp"

namespace layerbench {
namespace {

Html preformatted(const std::string& text) {
    return text.empty() ? Html{} : Html::element("pre", text);
}

Html layer_section(const Run& run) {
    std::vector<Bar> parts;
    for (const Layer& layer : run.layers) {
        parts.push_back({layer.name, layer.cpu_ns,
                         (layer.cpu_ns < 0 ? "-" : "") + format_time(std::abs(layer.cpu_ns)) +
                             (layer.resolved ? "" : " (not resolved)")});
    }
    Html html = stacked_bar(parts);
    if (Footnotes notes{{}, run}; !run.conditions.own_rungs.empty()) {
        html += html_table(rows_of_steps(run, notes), "ll");
        html += paragraphs(notes.text(), "aside") + paragraphs(describe_step_causes(run));
    }
    return section("CPU per request, by layer",
                   html + paragraphs(describe_floor(run)) + html_table(kernel_rows(run), "lrl"));
}

/// Against a ceiling, CPU is the measure. Between two versions, every timing that could vote is.
Html interval_section(const Run& run) {
    const bool of_versions = run.comparisons.size() == 1 && run.comparisons.front().base == "base";
    std::vector<Strip> strips;
    for (const Comparison& comparison : run.comparisons) {
        for (const Metric metric : rotated_metrics()) {
            const auto found = comparison.metrics.find(metric);
            if (found == comparison.metrics.end() || !found->second.paired) continue;
            if (metric != Metric::cpu_ns_per_request &&
                !(of_versions && (found->second.verdict || metric->votes == Votes::always)))
                continue;
            Strip& strip =
                strips.emplace_back(Strip{of_versions ? label_of(metric) : comparison.head, found->second});
            if (found->second.verdict) strip.label += fmt::format(": {}", name_of(*found->second.verdict));
            const ServerResult* base = run.server(comparison.base);
            const ServerResult* head = run.server(comparison.head);
            if (base == nullptr || head == nullptr) continue;
            for (const auto& log : log_ratios(run, *base, *head, {metric})) {
                if (log) strip.samples.push_back(std::exp(log->centre));
            }
        }
    }
    if (strips.empty()) return {};
    return section(
        of_versions ? "Head against base" : "CPU per request against " + run.comparisons.front().base,
        interval_chart(strips) +
            paragraphs("Each dot is a pair of fresh processes; those off the scale stand at its "
                       "edge. The bar is the 99% interval, and any shading is the margin.",
                       "aside"));
}

/// A row for each server, and a column for each of these metrics that any of them has.
Html figure_table(const Run& run, const std::vector<Metric>& wanted) {
    const std::vector<Metric> metrics = present_in(run.servers, wanted);
    if (metrics.empty()) return {};
    Footnotes notes{{}, run};
    std::vector<Row> rows{{""}};
    for (const Metric metric : metrics) rows[0].push_back(label_of(metric));
    for (const ServerResult& server : run.servers) {
        Row& row = rows.emplace_back(Row{server.name});
        for (const Metric metric : metrics) {
            const std::string spread =
                metric == Metric::requests_per_second ? format_spread(server.metrics) : "";
            row.push_back(notes.figure(server.metrics, metric) + (spread.empty() ? "" : " " + spread));
        }
    }
    return html_table(rows, "l") + paragraphs(notes.text(), "aside");
}

Html latency_bars(const Run& run) {
    std::vector<Bar> bars;
    for (const Metric metric : {Metric::latency_p50_us, Metric::latency_p99_us}) {
        for (const ServerResult& server : run.servers) {
            if (const auto value = value_of(server.metrics, metric))
                bars.push_back({label_of(metric) + " " + server.name, *value, format_value(metric, *value)});
        }
    }
    return bar_chart(bars);
}

Html site_table(const std::string& title, const std::vector<Site>& sites, std::string (*number)(double)) {
    std::vector<Row> rows{{title, "allocations", "bytes"}};
    for (const Site& site : sites)
        rows.push_back(
            {describe_site(site), number(site.allocations_per_request), number(site.bytes_per_request)});
    return html_table(rows, "l");
}

Html count_section(const Run& run) {
    Html html = figure_table(run, metrics_where([](Metric metric) { return metric.is_count(); }));
    std::vector<Row> syscalls{{"", "syscalls by name"}};
    for (const ServerResult& server : run.servers) {
        if (!server.syscalls.empty()) syscalls.push_back({server.name, describe_syscalls(server)});
    }
    html += html_table(syscalls, "ll");
    for (const Comparison& comparison : run.comparisons)
        html += site_table("call sites that changed", comparison.changed_sites, format_difference);
    for (const ServerResult& server : run.servers)
        html += site_table("call sites in " + server.name, server.sites, format_count);
    return section("Counts per request", html);
}

/// A row for each metric, since they are many.
Html check_section(const Run& run) {
    Footnotes notes{{}, run};
    std::vector<Row> rows{{""}};
    for (const ServerResult& server : run.servers) rows[0].push_back(server.name);
    for (const Metric metric :
         present_in(run.servers, metrics_where([](Metric each) { return each.is_check(); }))) {
        Row& row = rows.emplace_back(Row{label_of(metric)});
        for (const ServerResult& server : run.servers) row.push_back(notes.figure(server.metrics, metric));
        if (run.comparison("head") != nullptr) row.push_back(vote_of(metric, run.contrast("head", metric)));
    }
    if (rows.size() == 1) return {};
    rows[0].resize(rows[1].size());
    Html html = html_table(rows, "l") + paragraphs(describe_checks(run) + notes.text(), "aside");
    for (const ServerResult& server : run.servers)
        html += site_table("never freed in " + server.name, server.leak_sites, format_count);
    return section("Memory, connections and stalls", html);
}

Html route_section(const Run& run) {
    Html html = html_table(route_change_rows(run), "l");
    for (const ServerResult& server : run.servers) {
        if (run.servers.size() <= 2 || server.name == subject_name())
            html += html_table(route_rows(run, server), "l");
    }
    return section("Routes", html);
}

Html budget_section(const Run& run) {
    if (run.checks.empty()) return {};
    Html html = html_table(check_rows(run), "ll");
    for (const BudgetCheck& check : run.checks) {
        if (check.status == CheckStatus::over)
            html += paragraphs(describe_failure(run, check)) +
                    site_table("call sites", check.sites, format_count);
    }
    return section("Budgets", html);
}

Html own_code_sections(const Run& run) {
    if (run.servers.empty()) return {};
    if (!run.comparisons.empty() && run.comparisons.front().why) {
        const Why& why = *run.comparisons.front().why;
        return why.basis ? section("Functions that changed",
                                   html_table(cost_change_rows(why.changes, *why.basis), "lrrrl"))
                         : Html{};
    }
    Html html;
    const ServerResult& subject = run.servers.back();
    for (const auto& [basis, costs] : subject.own_costs) {
        html += section("Functions that changed", html_table(own_change_rows(run, basis), "lrrrl"));
        html += section(basis == CostBasis::waiting ? "Where requests wait" : "Your own code",
                        html_table(own_cost_rows(costs, basis), "rrll"));
    }
    if (!subject.cpu_samples) return html;
    html += section("Flame graph of " + subject.name, flame_graph(subject.cpu_samples->flame));
    if (const auto& base = run.servers.front().cpu_samples; base && run.servers.size() == 2)
        html += section("The same against base", flame_graph(subject.cpu_samples->flame, &base->flame));
    return html;
}

Html bucket_sections(const Run& run) {
    Html html;
    if (!run.comparisons.empty())
        html += section("Buckets that changed", html_table(bucket_change_rows(run), "l"));
    for (const ServerResult& server : run.servers) {
        if (!server.hotspots) continue;
        const std::vector<Row> rows = bucket_rows(*server.hotspots);
        std::vector<Bar> bars;
        for (const Bucket& bucket : server.hotspots->buckets) {
            const Row& row = rows[bars.size() + 1];
            bars.push_back({bucket.name, bucket.ns_per_request,
                            fmt::format("{} ns · {} · {} samples", row[1], row[2], row[3])});
        }
        html += section("User-space self time per request in " + server.name,
                        paragraphs(describe_profile(*server.hotspots) + "\n" + describe_kernel(server)) +
                            bar_chart(bars) + html_table(function_rows(*server.hotspots), "rll"));
    }
    return html;
}

/// The last axis runs along the bottom, and each combination of the others is a line.
Html sweep_chart(Curve curve, const std::string& title,
                 const std::function<Figure(const ServerResult&)>& read,
                 const std::function<std::string(double)>& show) {
    std::vector<std::string> ticks;
    std::vector<ChartLine> lines;
    for (const Run& run : curve) {
        const std::string label = describe_point({run.point.begin(), run.point.end() - 1});
        if (lines.empty() || lines.back().label != label) lines.push_back({label});
        lines.back().points.push_back(read(run.servers.front()));
        if (lines.back().points.size() > ticks.size()) ticks.push_back(run.point.back().value);
    }
    return line_chart(title, curve.front().point.back().name, ticks, lines, show);
}

Html sweep_charts(Curve curve) {
    if (curve.size() < 2 || curve.front().point.empty()) return {};
    std::vector<Metric> metrics = plotted_metrics(curve);
    metrics.push_back(Metric::recovery_ms);
    Html charts;
    for (const Metric metric : metrics) {
        charts += sweep_chart(
            curve, label_of(metric),
            [&](const ServerResult& server) {
                return server.metrics.contains(metric) ? server.metrics.at(metric) : Figure{};
            },
            [&](double value) { return format_value(metric, value); });
    }
    for (const probe::Outcome outcome : {probe::Outcome::fallback, probe::Outcome::failure}) {
        const auto share = [&](const ServerResult& server) {
            const probe::Snapshot* own = server.inside ? server.inside->own() : nullptr;
            return Figure{.value = own != nullptr                       ? own->share(outcome)
                                   : outcome == probe::Outcome::failure ? server.failed_share
                                                                        : std::nullopt};
        };
        charts +=
            sweep_chart(curve, fmt::format("share of {}s", probe::name_of(outcome)), share, format_share);
    }
    return Html::element("div", charts, {{"class", "charts"}}) +
           paragraphs(
               "Points are medians, and whiskers span the rounds. Values are spaced evenly, not to scale.",
               "aside");
}

}  // namespace

Html run_sections(const Run& run) {
    Html html = layer_section(run);
    std::vector<Row> tls{{"", "as negotiated"}};
    for (const ServerResult& server : run.servers) {
        if (server.tls) tls.push_back({server.name, describe_tls(*server.tls)});
    }
    html += section("TLS", html_table(tls, "ll"));
    html += budget_section(run) + (run.ranking.empty() ? interval_section(run) : ranking_section(run));
    const std::vector<Metric> timings =
        metrics_where([](Metric metric) { return metric.is_timing(); },
                      {Metric::cpu_ns_per_request, Metric::requests_per_second, Metric::goodput_per_second,
                       Metric::latency_p50_us, Metric::latency_p99_us, Metric::latency_p999_us});
    std::string legend = latency_legend(run);
    for (const ServerResult& server : run.servers) legend += describe_percentiles(server);
    html += section("Throughput and latency",
                    figure_table(run, timings) + latency_bars(run) + paragraphs(legend, "aside"));
    html += route_section(run) + check_section(run) + count_section(run) + own_code_sections(run) +
            bucket_sections(run);
    for (const ServerResult& server : run.servers)
        html += section("From inside", preformatted(render_inside(server, server.name)));
    return html;
}

Html curve_sections(const Result& result, Curve curve) {
    Footnotes notes{result, curve.front()};
    const Html table = html_table(sweep_rows(curve, notes), "");
    return section("Curves",
                   sweep_charts(curve) + table + paragraphs(latency_legend(curve) + notes.text(), "aside")) +
           section("From inside", preformatted(explain_curve(curve)));
}

}  // namespace layerbench
