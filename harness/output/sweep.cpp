#include "harness/output/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.hpp"
#include "harness/analysis/inside.hpp"
#include "harness/output/inside.hpp"
#include "harness/output/latency.hpp"

namespace layerbench {
namespace {

const ServerResult& subject_at(const Run& run) {
    return run.servers.front();
}

const probe::Snapshot* probe_at(const Run& run) {
    return subject_at(run).inside ? subject_at(run).inside->own() : nullptr;
}

double failures_at(const Run& run) {
    return std::max(subject_at(run).failed_share.value_or(0),
                    probe_at(run) == nullptr ? 0 : unsuccessful_share(*probe_at(run)));
}

bool has_metric(Curve curve, Metric metric) {
    return std::ranges::any_of(curve,
                               [&](const Run& run) { return subject_at(run).metrics.contains(metric); });
}

std::set<LatencyKind> latency_kinds(Curve curve) {
    std::set<LatencyKind> kinds;
    for (const Run& run : curve) {
        if (const auto kind = latency_kind_in(subject_at(run).metrics)) kinds.insert(*kind);
    }
    return kinds;
}

std::string values_at(const Run& run) {
    std::string text;
    for (const Setting& setting : run.point) text += (text.empty() ? "" : " ") + setting.value;
    return text;
}

/// Adds a column of shares, unless it would hold nothing but zeros and dashes.
void add_share_column(std::vector<Row>& rows, Curve curve, const std::string& title,
                      const std::function<std::optional<double>(const Run&)>& share) {
    if (std::ranges::none_of(curve, [&](const Run& run) { return share(run) > 0; })) return;
    rows.front().push_back(title);
    for (std::size_t i = 0; i < curve.size(); ++i)
        rows[i + 1].push_back(share(curve[i]) ? format_share(*share(curve[i])) : no_figure);
}

std::string terminal_plot(Curve curve) {
    if (curve.size() < 2) return {};
    std::vector<Row> rows(curve.size() + 1, Row{""});
    for (std::size_t i = 0; i < curve.size(); ++i) rows[i + 1][0] = values_at(curve[i]);
    for (const Metric metric : plotted_metrics(curve)) {
        double top = 0;
        for (const Run& run : curve)
            top = std::max(top, value_of(subject_at(run).metrics, metric).value_or(0));
        rows[0].push_back(
            fmt::format("│{}{}", label_of(metric), top > 0 ? ", to " + format_value(metric, top) : ""));
        for (std::size_t i = 0; i < curve.size(); ++i) {
            const auto value = value_of(subject_at(curve[i]).metrics, metric);
            rows[i + 1].push_back("│" + (value ? format_bar(top > 0 ? *value / top : 0, 24) : no_figure));
        }
    }
    return format_table(rows, "rlll") + "\n";
}

std::string resources_against_failures(Curve curve) {
    const auto [calm, worst] = std::ranges::minmax_element(curve, {}, failures_at);
    if (failures_at(*worst) - failures_at(*calm) < 0.05) return {};
    std::vector<std::string> changes;
    const auto add = [&](const std::string& title, std::optional<double> from, std::optional<double> to,
                         std::string (*show)(double)) {
        if (from && to) changes.push_back(fmt::format("{} {} → {}", title, show(*from), show(*to)));
    };
    const ServerResult& from = subject_at(*calm);
    const ServerResult& to = subject_at(*worst);
    add("CPU/request", value_of(from.metrics, Metric::cpu_ns_per_request),
        value_of(to.metrics, Metric::cpu_ns_per_request), format_time);
    add("CPU busy", from.cpu_busy_share, to.cpu_busy_share, format_share);
    add("peak memory", from.peak_memory_bytes, to.peak_memory_bytes, format_bytes);
    add("growth in a turn", from.memory_growth_bytes, to.memory_growth_bytes, format_bytes);
    if (changes.empty()) return {};
    return fmt::format("As failures and fallbacks rise from {} to {}:\n  {}.\n",
                       format_share(failures_at(*calm)), format_share(failures_at(*worst)),
                       fmt::join(changes, ", "));
}

/// Outcomes are best compared where they are most evenly mixed. With no failures, stalls matter most.
const Run& most_telling(Curve curve) {
    return *std::ranges::max_element(curve, {}, [](const Run& run) {
        const auto& inside = subject_at(run).inside;
        const double stalled =
            inside && inside->tracking && inside->tracking->stalls ? inside->tracking->stalls->total_ns : 0;
        const double imbalance = inside && inside->tracking ? imbalance_of(*inside->tracking).value_or(0) : 0;
        return std::tuple{failures_at(run) > 0, -std::abs(failures_at(run) - 0.5), stalled, imbalance};
    });
}

}  // namespace

std::vector<Curve> curves_of(const Result& result) {
    std::vector<Curve> curves;
    for (auto first = result.runs.begin(); first != result.runs.end();) {
        const auto end = std::find_if(first, result.runs.end(), [&](const Run& run) {
            return run.profile != first->profile || run.point.size() != first->point.size() ||
                   run.servers.empty();
        });
        if (end != first) curves.emplace_back(first, end);
        first = end == first ? end + 1 : end;
    }
    return curves;
}

std::vector<Metric> plotted_metrics(Curve curve) {
    const Metric rate = has_metric(curve, Metric::goodput_per_second) ? Metric::goodput_per_second
                                                                      : Metric::requests_per_second;
    if (latency_kinds(curve).size() > 1) return {rate, Metric::cpu_ns_per_request};
    return {rate, Metric::latency_p99_us, Metric::cpu_ns_per_request};
}

std::string latency_legend(Curve curve) {
    std::string text;
    for (const LatencyKind kind : latency_kinds(curve)) text += explain_latency(kind);
    return text +
           (latency_kinds(curve).size() > 1 ? "Latencies of different kinds cannot be compared.\n" : "");
}

std::string describe_curve(Curve curve) {
    const auto parts_at = [](const Run& run) {
        const Conditions& c = run.conditions;
        return replace_all(describe_load(c), " · ", "\n") +
               fmt::format("\nmedian of {} × {:g} s\n{}\n", c.repeats, c.duration_s,
                           c.generator == GeneratorKind::wrk ? "wrk" : "built-in generator");
    };
    const std::string first = parts_at(curve.front());
    std::vector<std::string_view> shared = split(first, "\n");
    for (const Run& run : curve) {
        const std::string own = "\n" + parts_at(run);
        std::erase_if(shared, [&](std::string_view part) {
            return own.find(fmt::format("\n{}\n", part)) == std::string::npos;
        });
    }
    return fmt::to_string(fmt::join(shared, " · "));
}

std::vector<Row> sweep_rows(Curve curve, Footnotes& notes) {
    std::vector<Metric> metrics =
        metrics_where([](Metric metric) { return metric != Metric::requests_per_second; },
                      {Metric::goodput_per_second, Metric::latency_p50_us, Metric::latency_p99_us,
                       Metric::latency_p999_us});
    std::erase_if(metrics, [&](Metric metric) { return !has_metric(curve, metric); });

    std::vector<Row> rows(1);
    for (const Setting& setting : curve.front().point) rows[0].push_back(setting.name);
    rows[0].insert(rows[0].end(), {"", "req/s", ""});
    const bool has_intervals = std::ranges::any_of(curve, [](const Run& run) {
        return !format_range(subject_at(run).metrics, Metric::latency_p99_us).empty();
    });
    const bool kinds_differ = latency_kinds(curve).size() > 1;
    for (const Metric metric : metrics) {
        if (metric == Metric::latency_p50_us && kinds_differ) rows[0].emplace_back("latency");
        rows[0].push_back(label_of(metric));
        if (metric == Metric::latency_p99_us && has_intervals) rows[0].emplace_back("its interval");
    }
    for (const Run& run : curve) {
        const Figures& figures = subject_at(run).metrics;
        Row& row = rows.emplace_back();
        for (const Setting& setting : run.point) row.push_back(setting.value);
        row.insert(row.end(), {std::string{trimmed(notes.at_point(describe_point(run.point), curve.size()))},
                               notes.figure(figures, Metric::requests_per_second), format_spread(figures)});
        const auto kind = latency_kind_in(figures);
        for (const Metric metric : metrics) {
            if (metric == Metric::latency_p50_us && kinds_differ) row.push_back(kind ? title_of(*kind) : "");
            row.push_back(notes.figure(figures, metric));
            if (metric == Metric::latency_p99_us && has_intervals)
                row.push_back(format_range(figures, metric));
        }
    }

    const auto from_probe = [](auto read) {
        return
            [read](const Run& run) { return probe_at(run) == nullptr ? std::nullopt : read(*probe_at(run)); };
    };
    add_share_column(rows, curve, "error replies",
                     [](const Run& run) { return subject_at(run).failed_share; });
    add_share_column(rows, curve, "fallbacks", from_probe([](const probe::Snapshot& own) {
                         return own.share(probe::Outcome::fallback);
                     }));
    add_share_column(rows, curve, "failures", from_probe([](const probe::Snapshot& own) {
                         return own.share(probe::Outcome::failure);
                     }));
    add_share_column(rows, curve, "from upstream", from_probe(upstream_share));
    return rows;
}

std::string sweep_conclusion(const Result& result, Curve curve) {
    const Metric metric = plotted_metrics(curve).front();
    std::multimap<double, std::string> points;
    for (const Run& run : curve) {
        const auto lacks_cores = [&](const Problem& problem) {
            return problem.code == ProblemCode::oversubscribed && problem.profile == run.profile &&
                   problem.point == describe_point(run.point);
        };
        if (std::ranges::any_of(result.problems, lacks_cores)) continue;
        if (const auto value = value_of(subject_at(run).metrics, metric))
            points.emplace(*value, format_value(metric, *value) +
                                       (run.point.empty() ? "" : " at " + describe_point(run.point)));
    }
    if (points.empty())
        return label_of(metric) + " means nothing at any point on this host: see the problems.";
    if (points.size() == 1) return fmt::format("{} is {}.", label_of(metric), points.begin()->second);
    return fmt::format("{} runs from {} to {}.", label_of(metric), points.begin()->second,
                       points.rbegin()->second);
}

std::string explain_curve(Curve curve) {
    const Run& run = most_telling(curve);
    const std::string inside =
        render_inside(subject_at(run),
                      subject_at(run).name + (run.point.empty() ? "" : " at " + describe_point(run.point)));
    const std::string resources = resources_against_failures(curve);
    return inside + (inside.empty() || resources.empty() ? "" : "\n") + resources;
}

std::string render_sweep(const Result& result) {
    std::string text;
    for (const Curve curve : curves_of(result)) {
        Footnotes notes{result, curve.front()};
        const std::vector<Row> rows = sweep_rows(curve, notes);
        std::string alignment(rows.front().size(), 'r');
        alignment[curve.front().point.size()] = alignment[curve.front().point.size() + 2] = 'l';
        text += fmt::format("{}{}\n{}: {}\n\n{}\n{}{}{}", text.empty() ? "" : "\n", describe_curve(curve),
                            subject_at(curve.front()).name, subject_at(curve.front()).command,
                            format_table(rows, alignment) + latency_legend(curve), terminal_plot(curve),
                            explain_curve(curve), notes.text());
    }
    return text;
}

}  // namespace layerbench
