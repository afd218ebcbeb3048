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
#include "harness/output/steps.hpp"
#include "harness/output/text.hpp"

namespace layerbench {
namespace {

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
    if (name == chosen_ceiling(run.conditions)) return "ceiling";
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
        const bool is_floor = server.name == rung_names(RungRole::floor).front();
        rows.insert(is_floor ? rows.begin() + 1 : rows.end(), std::move(row));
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

/// The rows of the checks `clients` and `scaling`. Failures show as the reasons of the other rows.
std::string client_table(const Run& run, Footnotes& notes) {
    const ServerResult* app = run.server(subject_name());
    const ServerResult* ceiling = run.server(ceiling_name(run.conditions.protocol));
    if (app == nullptr || ceiling == nullptr) return {};
    std::vector<Row> rows{{"real clients", app->name, ceiling->name}};
    for (const auto& [metric, figure] : app->metrics) {
        if ((metric.check() == CheckName::clients || metric.check() == CheckName::scaling) &&
            !metric->checking.is_failure)
            rows.push_back({label_of(metric), notes.figure(app->metrics, metric),
                            notes.figure(ceiling->metrics, metric)});
    }
    return rows.size() > 1 ? "\n" + format_table(rows, "lrr") : "";
}

/// With rungs of the user's own, the steps are many, and get a table.
std::string steps_text(const Run& run, Footnotes& notes) {
    if (run.layers.empty()) return {};
    std::string text = run.conditions.own_rungs.empty()
                           ? layer_bar(run.layers)
                           : format_table(rows_of_steps(run, notes), "llrl" + std::string(8, 'r'));
    if (const std::string causes = describe_step_causes(run); !causes.empty()) text += "\n" + causes;
    if (const std::string floor = describe_floor(run); !floor.empty()) text += "\n" + floor;
    if (const std::vector<Row> rows = kernel_rows(run); !rows.empty()) text += format_table(rows, "lrl");
    return text + "\n";
}

/// " Above crow, the dearest step is auth: 3.1 µs."
std::string dearest_own_step(const Run& run) {
    const Layer* dearest = nullptr;
    for (const Rung& rung : rungs(run.conditions)) {
        const auto layer = std::ranges::find(run.layers.rbegin(), run.layers.rend(), rung.step, &Layer::name);
        if (rung.is_users() && !is_control(rung.below) && layer != run.layers.rend() && layer->resolved &&
            layer->cpu_ns > (dearest == nullptr ? 0 : dearest->cpu_ns))
            dearest = &*layer;
    }
    return dearest == nullptr
               ? ""
               : fmt::format(" Above {}, the dearest step is {}: {}.", run.conditions.own_rungs.front(),
                             dearest->name, format_time(dearest->cpu_ns));
}

std::string against_ceiling(const Run& run) {
    const ServerResult* app = run.server(subject_name());
    const auto cpu = run.contrast(subject_name(), Metric::cpu_ns_per_request).paired;
    const auto own = app == nullptr ? std::nullopt : value_of(app->metrics, Metric::cpu_ns_per_request);
    if (!own || !cpu || !cpu->interval)
        return "app's CPU per request was not resolved, so it has no layer cost.";
    const std::string& chosen = chosen_ceiling(run.conditions);
    const Rung& usual = ceiling_of(run.conditions.protocol);
    const std::string& title = chosen == usual.name ? usual.title : chosen;
    if (reconnects_often(*app) && (is_control(chosen) || !reconnects_often(*run.server(chosen)))) {
        return fmt::format("app costs {} times {}'s CPU, connections included: that is no layer cost.",
                           factor_of(*cpu), title);
    }
    if (const auto cheaper = rung_under_ceiling(run)) {
        const Ratio ratio = run.contrast(*cheaper, Metric::cpu_ns_per_request).paired.value();
        return fmt::format("app costs {} times {}, but that is no ceiling here: {} costs {} times it.",
                           factor_of(*cpu), title, *cheaper, factor_of(ratio));
    }
    if (cpu->interval->high < 1)
        return fmt::format("app is cheaper than {}, at {} times its CPU.", title, factor_of(*cpu));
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
    if (chosen == usual.name && run.conditions.own_rungs.empty() && stock && stock->interval &&
        stock->interval->low > 1 && cpu->value > 0.9 * stock->value) {
        text += fmt::format("\nIf it is written like Beast's examples, that style alone ({}) costs {}.",
                            reference, format_time((stock->value - 1) * ceiling));
    }
    return text;
}

}  // namespace

std::string ladder_conclusion(const Run& run) {
    const std::string text = against_ceiling(run);
    const std::size_t line_end = std::min(text.find('\n'), text.size());
    return text.substr(0, line_end) + dearest_own_step(run) + text.substr(line_end);
}

std::string render_ladder(const Result& result, const Run& run) {
    Footnotes notes{result, run};
    const ServerResult* app = run.server(subject_name());
    std::string text = describe_load(run.conditions) +
                       (took_turns(run) ? fmt::format(" · median of {} × {:g} s\n", run.conditions.repeats,
                                                      run.conditions.duration_s)
                                        : " · no rounds\n");
    for (const std::string& name : run.conditions.own_rungs)
        text += name + ": " + run.server(name)->command + "\n";
    if (app != nullptr) text += app->name + ": " + app->command + "\n" + tls_line(*app);
    text += "\n" + rung_table(run, notes) + "\n" + legend(run) + latency_legend(run) +
            (app == nullptr ? "" : describe_percentiles(*app)) + "\n";
    text += steps_text(run, notes) + ladder_conclusion(run) + "\n";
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
    text += client_table(run, notes);
    return text + notes.text();
}

}  // namespace layerbench
