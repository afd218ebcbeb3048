#include "harness/output/capacity.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/model/rungs.hpp"
#include "harness/output/charts.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/latency.hpp"

namespace layerbench {
namespace {

/// Charts of latency end at this many times the limit.
constexpr double chart_reach = 3;

std::string percentile_name(double share) {
    return fmt::format("p{:.6g}", share * 100);
}

std::string format_rate(double rate) {
    return format_value(Metric::capacity_per_second, rate);
}

const std::vector<Limit>& limits_of(const Run& run) {
    static const std::vector<Limit> none;
    return run.rule ? run.rule->limits : none;
}

std::string describe_limits(const Run& run) {
    std::vector<std::string> parts;
    for (const Limit& limit : limits_of(run)) {
        parts.push_back(limit.latency_us ? percentile_name(1 - limit.allowed_share) + " < " +
                                               format_time(*limit.latency_us * 1e3)
                                         : fmt::format("errors < {:.6g}%", limit.allowed_share * 100));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

/// The one that charts show.
std::optional<Limit> first_latency_limit(const Run& run) {
    const auto found =
        std::ranges::find_if(limits_of(run), [](const Limit& limit) { return limit.latency_us.has_value(); });
    return found == limits_of(run).end() ? std::nullopt : std::optional{*found};
}

std::optional<double> limited_us(const CurvePoint& point, const Limit& limit) {
    for (const Percentile& each : point.percentiles) {
        if (std::abs(each.share + limit.allowed_share - 1) < 1e-7) return each.us;
    }
    return std::nullopt;
}

/// The subject, or base and head.
std::vector<const ServerResult*> searched(const Run& run) {
    std::vector<const ServerResult*> servers;
    for (const ServerResult& server : run.servers) {
        if (server.capacity && server.name != ceiling_name(run.conditions.protocol))
            servers.push_back(&server);
    }
    return servers;
}

/// What gave way, and what to do about it.
std::pair<std::string, std::string> cause_and_remedy(const Capacity& capacity) {
    if (!capacity.gave_way) return {"No rate was seen to miss", "raise --max-time"};
    switch (*capacity.gave_way) {
        case Bottleneck::server_cpu: return {"Its CPU gave way", "run layerbench hotspots to see why"};
        case Bottleneck::one_reactor:
            return {"One reactor gave way, with other CPUs still free",
                    "spread the work over more threads or connections"};
        case Bottleneck::dependency:
            return {"Its dependency " + capacity.dependency + " gave way", "that ran out of CPU"};
        case Bottleneck::waiting:
            return {"Replies waited, with CPU to spare",
                    "look for a stall, a lock, a small pool, a slow call or a slow route"};
        case Bottleneck::errors:
            return {"The limit on errors broke first", "it turns requests away, fails or falls back"};
        case Bottleneck::generator:
            return {"The generator gave way first", "give it more CPUs, or use --load-via"};
        case Bottleneck::connections: return {"The connections ran out first", "raise --connections"};
        case Bottleneck::host:
            return {"The host's own stalls or other work gave way first",
                    "use a quieter host, or a looser limit"};
        case Bottleneck::unknown: break;
    }
    return {"What gave way is not known", "its CPU time cannot be read, or it polls without pause"};
}

std::string describe_capacity(const ServerResult& server, const std::string& title, bool in_full) {
    const auto found = server.metrics.find(Metric::capacity_per_second);
    if (!server.capacity || found == server.metrics.end()) return {};
    const Figure& figure = found->second;
    const Capacity& capacity = *server.capacity;
    const auto [cause, remedy] = cause_and_remedy(capacity);
    const std::string why = in_full ? cause + ": " + remedy + "." : cause + ".";
    if (!figure.value)
        return fmt::format("{}: {}. {}\n", title, figure.unavailable, capacity.gave_way ? why : "");
    const std::string range = format_range(server.metrics, Metric::capacity_per_second);
    return fmt::format(
        "{} holds {}{} req/s{}{}{}. {}\n", title, capacity.at_least ? "at least " : "",
        format_rate(*figure.value), range.empty() ? "" : " (range " + range + ")",
        capacity.unbroken_s ? fmt::format(" for {:.3g} s on end", *capacity.unbroken_s) : "",
        server.cpu_busy_share ? fmt::format(", with its CPU {:.0f}% busy", 100 * *server.cpu_busy_share) : "",
        why);
}

std::string describe_capacities(const Run& run) {
    std::string text;
    for (const ServerResult* server : searched(run)) text += describe_capacity(*server, server->name, true);
    const Rung& ceiling = ceiling_of(run.conditions.protocol);
    if (const ServerResult* server = run.server(ceiling.name))
        text += describe_capacity(*server, "The ceiling (" + ceiling.title + ")", false);
    return text;
}

std::string describe_decision(const Run& run) {
    if (run.comparisons.empty()) return {};
    if (const Metric held = Metric::connections_held; run.comparisons.front().decided_by == held) {
        return fmt::format("Decision: {} {} → {}: {}. Revert.\n", label_of(held),
                           format_figure(run.server("base")->metrics, held),
                           format_figure(run.server("head")->metrics, held),
                           name_of(run.comparisons.front().verdict.value_or(Verdict::worse)));
    }
    const Contrast contrast = run.contrast("head", Metric::capacity_per_second);
    const std::string interval = format_interval(contrast.interval());
    const std::string change = !contrast.paired || contrast.client_bound
                                   ? ""
                                   : fmt::format("capacity {}{}: ", format_change(contrast.paired->value),
                                                 interval.empty() ? "" : " (interval " + interval + ")");
    const Verdict verdict = contrast.verdict.value_or(Verdict::inconclusive);
    return fmt::format(
        "Decision: {}{}\n", change,
        verdict == Verdict::worse    ? "worse. Revert."
        : verdict == Verdict::better ? "better. Keep."
        : verdict == Verdict::same
            ? fmt::format("same, within the margin of {:g}%.", contrast.margin.value_or(0) * 100)
        : contrast.client_bound
            ? "inconclusive, because the measurement gave way before a side did. Mend that, or use compare."
        : !contrast.paired
            ? "inconclusive, because " + contrast.unavailable + ". Raise --max-time, or try a looser limit."
            : "inconclusive. Neither keep nor revert yet: raise --max-time or --margin.");
}

std::vector<Row> curve_rows(const std::vector<CurvePoint>& curve) {
    const bool has_errors =
        std::ranges::any_of(curve, [](const CurvePoint& point) { return point.failed_share > 0; });
    std::vector<Row> rows{{"req/s", "runs held"}};
    if (curve.empty()) return rows;
    for (const Percentile& each : curve.front().percentiles) rows[0].push_back(percentile_name(each.share));
    if (has_errors) rows[0].emplace_back("errors");
    rows[0].insert(rows[0].end(), {"CPU", ""});
    for (const CurvePoint& point : curve) {
        if (point.runs == 0) continue;
        Row& row = rows.emplace_back(
            Row{format_rate(point.rate_per_second), fmt::format("{} of {}", point.held, point.runs)});
        for (const Percentile& each : point.percentiles)
            row.push_back(each.us ? format_time(*each.us * 1e3) : no_figure);
        if (has_errors) row.push_back(format_share(point.failed_share));
        row.push_back(point.cpu_busy_share ? fmt::format("{:.0f}%", 100 * *point.cpu_busy_share) : no_figure);
        row.emplace_back(point.holds ? "holds" : point.falls_behind ? "falls behind" : "misses");
    }
    return rows;
}

std::string curve_table(const Run& run, const std::vector<CurvePoint>& curve) {
    constexpr unsigned cells_to_limit = 10;
    std::vector<Row> rows = curve_rows(curve);
    if (rows.size() == 1) return {};
    std::string alignment = std::string(rows[0].size() - 1, 'r') + "l";
    if (const auto limit = first_latency_limit(run)) {
        alignment += 'l';
        rows[0].push_back(
            fmt::format("{:<{}}│limit", percentile_name(1 - limit->allowed_share), cells_to_limit));
        auto row = rows.begin();
        for (const CurvePoint& point : curve) {
            if (point.runs == 0) continue;
            const double share = limited_us(point, *limit).value_or(0) / *limit->latency_us;
            (++row)->push_back(fmt::format("{:<{}}│{}", format_bar(share, cells_to_limit), cells_to_limit,
                                           format_bar((share - 1) / (chart_reach - 1), 2 * cells_to_limit)));
        }
    }
    return format_table(rows, alignment);
}

std::string capacity_legend(const Run& run) {
    unsigned dropped = 0;
    bool is_smoothed = false;
    bool has_errors = false;
    for (const ServerResult* server : searched(run)) {
        for (const CurvePoint& point : server->capacity->curve) {
            dropped += point.dropped;
            is_smoothed = is_smoothed || (point.runs > 0 && point.held == (point.holds ? 0 : point.runs));
            has_errors = has_errors || (point.holds && point.failed_share > 0);
        }
    }
    return explain_latency(LatencyKind::from_due) +
           "Each row is of all its runs together. A dash is a percentile with too few requests.\n" +
           (is_smoothed ? "Where runs at nearby rates contradict each other, they are judged together.\n"
                        : "") +
           (has_errors ? "The answer leaves out the requests that failed.\n" : "") +
           (dropped == 0 ? ""
                         : fmt::format("Left out: {} that missed while the host stalled or did other work.\n",
                                       counted(dropped, "run")));
}

Html curve_charts(const Run& run, const std::vector<CurvePoint>& curve) {
    const auto limit = first_latency_limit(run);
    std::vector<std::string> ticks;
    std::vector<double> rates;
    std::vector<ChartLine> latency{{limit ? percentile_name(1 - limit->allowed_share) : ""}, {"limit"}};
    ChartLine busy;
    const bool is_cut = limit && std::ranges::any_of(curve, [&](const CurvePoint& point) {
                            return point.holds && limited_us(point, *limit);
                        });
    for (const CurvePoint& point : curve) {
        if (point.runs == 0) continue;
        ticks.push_back(format_rate(rates.emplace_back(point.rate_per_second)));
        busy.points.push_back({point.cpu_busy_share});
        if (!limit) continue;
        const auto us = limited_us(point, *limit);
        latency[0].points.push_back({!is_cut || us <= chart_reach * *limit->latency_us ? us : std::nullopt});
        latency[1].points.push_back({limit->latency_us});
    }
    const auto as_time = [](double us) { return format_time(us * 1e3); };
    return Html::element("div",
                         line_chart(is_cut ? "latency, up to three times the limit" : "latency",
                                    "req/s offered", ticks, latency, as_time, rates) +
                             line_chart("CPU busy", "req/s offered", ticks, {busy}, format_share, rates),
                         {{"class", "charts"}});
}

}  // namespace

std::string capacity_conclusion(const Run& run) {
    return describe_decision(run) + describe_capacities(run) + "Limits: " + describe_limits(run) + ".";
}

std::string render_capacity(const Result& result, const Run& run) {
    std::string text = fmt::format("{}\nLimits: {}\n", describe_load(run.conditions), describe_limits(run));
    for (const ServerResult* server : searched(run))
        text += fmt::format("\n{}: {}\n{}{}", server->name, server->command, tls_line(*server),
                            curve_table(run, server->capacity->curve));
    Result noted{.problems = result.problems};
    std::erase_if(noted.problems,
                  [](const Problem& problem) { return problem.code == ProblemCode::at_least; });
    return text + "\n" + capacity_legend(run) + Footnotes{noted, run}.text() + "\n" +
           describe_capacities(run) + describe_decision(run);
}

Html capacity_sections(const Run& run) {
    Html html;
    for (const ServerResult* server : searched(run)) {
        const std::vector<CurvePoint>& curve = server->capacity->curve;
        html += section("Latency against rate: " + server->name,
                        curve_charts(run, curve) + html_table(curve_rows(curve), ""));
    }
    return html + paragraphs(capacity_legend(run), "aside");
}

}  // namespace layerbench
