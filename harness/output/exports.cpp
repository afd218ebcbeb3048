#include "harness/output/exports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "base/text.hpp"
#include "harness/analysis/latency.hpp"
#include "probe/json_writer.hpp"
#include "probe/text.hpp"

namespace layerbench {
namespace {

using probe::Json;

struct Datum {
    const Run& run;
    std::string server;
    std::string measure;
    std::string unit;
    std::optional<double> value;
    std::optional<double> low;
    std::optional<double> high;
    std::string range;  ///< What `low` and `high` bound.
    std::string unavailable;
    std::optional<Better> better = Better::smaller;  ///< Absent for what makes no sense as a history.
    std::optional<LatencyKind> latency_kind;

    [[nodiscard]] std::string benchmark() const {
        return run.profile + (run.point.empty() ? "" : " [" + describe_point(run.point) + "]") + " / " +
               server;
    }
};

std::string unit_of(Metric metric) {
    switch (metric->unit) {
        case Unit::nanoseconds: return "ns";
        case Unit::microseconds: return "us";
        case Unit::milliseconds: return "ms";
        case Unit::per_second: return "1/s";
        case Unit::memory:
        case Unit::bytes: return "bytes";
        case Unit::count: break;
    }
    return "count";
}

void add_figures(const Run& run, const std::string& owner, const Figures& figures, std::vector<Datum>& data) {
    for (const auto& [metric, figure] : figures) {
        const bool has_spread = figure.min || !figure.low;
        data.push_back({run, owner, key_of(metric), unit_of(metric), figure.value,
                        has_spread ? figure.min : figure.low, has_spread ? figure.max : figure.high,
                        has_spread ? "spread" : "range", figure.unavailable, metric->better,
                        figure.latency_kind});
    }
}

void add_server(const Run& run, const ServerResult& server, std::vector<Datum>& data) {
    add_figures(run, server.name, server.metrics, data);
    for (const RouteResult& route : server.requests)
        add_figures(run, server.name + ": " + route.name, route.metrics, data);
    if (server.failed_share)
        data.push_back({run, server.name, "failed_reply_share", "share", server.failed_share});
    if (const probe::Snapshot* own = server.inside ? server.inside->own() : nullptr) {
        data.push_back({run, server.name, "fallback_share", "share", own->share(probe::Outcome::fallback)});
        data.push_back({run, server.name, "failure_share", "share", own->share(probe::Outcome::failure)});
    }
    if (!server.hotspots) return;
    if (!server.hotspots->unavailable.empty())
        data.push_back({.run = run,
                        .server = server.name,
                        .measure = "self_ns_per_request",
                        .unit = "ns",
                        .unavailable = server.hotspots->unavailable});
    std::vector<Bucket> buckets = server.hotspots->buckets;
    if (server.hotspots->kernel) buckets.push_back(*server.hotspots->kernel);
    for (const Bucket& bucket : buckets)
        data.push_back(
            {run, server.name + ": " + bucket.name, "self_ns_per_request", "ns", bucket.ns_per_request});
}

void add_contrasts(const Run& run, const std::string& sides, const Contrasts& contrasts,
                   std::vector<Datum>& data) {
    for (const auto& [metric, contrast] : contrasts) {
        const std::string name{name_of(metric)};
        if (!metric.is_timing()) {
            data.push_back({run,
                            sides,
                            name + "_difference",
                            unit_of(metric),
                            contrast.difference,
                            {},
                            {},
                            {},
                            contrast.unavailable,
                            std::nullopt});
        } else {
            const auto interval = contrast.interval();
            data.push_back({run, sides, name + "_ratio", "ratio", contrast.ratio(),
                            interval ? std::optional{interval->low} : std::nullopt,
                            interval ? std::optional{interval->high} : std::nullopt, "99% interval",
                            contrast.unavailable,
                            contrast.client_bound ? std::nullopt : std::optional{metric->better},
                            metric->percentile == 0 ? std::nullopt
                                                    : std::optional{metric == Metric::unloaded_latency_p50_us
                                                                        ? LatencyKind::from_send
                                                                        : latency_kind_in_pairs(run)}});
        }
    }
}

void add_comparison(const Run& run, const Comparison& comparison, std::vector<Datum>& data) {
    const std::string sides = comparison.head + " vs " + comparison.base;
    add_contrasts(run, sides, comparison.metrics, data);
    for (const RouteComparison& route : comparison.requests)
        add_contrasts(run, sides + ": " + route.name, route.metrics, data);
    for (const BucketChange& change : comparison.bucket_changes) {
        data.push_back({run,
                        sides + ": " + change.name,
                        "self_ns_per_request_difference",
                        "ns",
                        change.ns_per_request,
                        change.low,
                        change.high,
                        "99% interval",
                        {},
                        std::nullopt});
    }
}

void add_own_steps_and_places(const Run& run, std::vector<Datum>& data) {
    for (const Layer& layer : run.layers) {
        if (run.conditions.own_rungs.empty() || layer.metrics.empty()) continue;
        data.push_back({run, layer.name + " step", key_of(Metric::cpu_ns_per_request), "ns", layer.cpu_ns,
                        layer.low_ns, layer.high_ns, "99% interval"});
        add_figures(run, layer.name + " step", layer.metrics, data);
    }
    for (const Placing& placing : run.ranking)
        data.push_back({run, placing.name, "place", "count", static_cast<double>(placing.place)});
}

std::vector<Datum> data_of(const Result& result) {
    std::vector<Datum> data;
    for (const Run& run : result.runs) {
        if (result.changes && &run != &result.runs.front()) break;  // The others are named by their commits.
        for (const ServerResult& server : run.servers) add_server(run, server, data);
        for (const Comparison& comparison : run.comparisons) add_comparison(run, comparison, data);
        add_own_steps_and_places(run, data);
        for (const Change& change : result.changes.value_or(std::vector<Change>{}))
            add_contrasts(run, change.commit + " vs " + change.base, change.metrics, data);
        if (result.history) add_contrasts(run, "drift", result.history->drift, data);
    }
    return data;
}

/// The codes of the problems that stand beside a figure.
std::string caveats_of(const Result& result, const Datum& datum) {
    std::vector<std::string> codes;
    for (const Problem& problem : result.problems) {
        const auto covers = [](const std::string& scope, const std::string& own) {
            return scope.empty() || scope == own;
        };
        if (invalidates(problem.code) ||
            (covers(problem.profile, datum.run.profile) &&
             covers(problem.point, describe_point(datum.run.point)) &&
             (problem.server.empty() || datum.server.find(problem.server) != std::string::npos))) {
            codes.push_back(replace_all(name_of(problem.code), "_", "-"));
        }
    }
    return fmt::to_string(fmt::join(codes, " "));
}

/// A history keeps no footnotes, so a rate that was not the server's own stays out of it.
bool is_tracked(const Result& result, const Datum& datum) {
    const std::string caveats = caveats_of(result, datum);
    const bool limited = caveats.find("client-bound") != std::string::npos ||
                         caveats.find("oversubscribed") != std::string::npos ||
                         caveats.find("at-least") != std::string::npos;
    return datum.value && std::isfinite(*datum.value) && datum.better &&
           !(limited && datum.better == Better::bigger);
}

/// What a history may follow. A latency's name holds its kind, so that no chart joins two kinds.
std::vector<Datum> history_of(const Result& result) {
    std::vector<Datum> history;
    for (Datum& datum : data_of(result)) {
        if (!is_tracked(result, datum)) continue;
        if (datum.latency_kind) datum.measure += fmt::format("_{}", name_of(*datum.latency_kind));
        history.push_back(datum);
    }
    return history;
}

std::string csv_text(std::string_view text) {
    std::string cell = probe::printable(text);
    const std::string_view start = trimmed(cell).substr(0, 1);
    if (start.find_first_of("=+-@") != std::string_view::npos) cell.insert(0, "'");
    return cell.find_first_of("\",;") == std::string::npos ? cell
                                                           : '"' + replace_all(cell, "\"", "\"\"") + '"';
}

std::string csv_number(std::optional<double> value) {
    return value && std::isfinite(*value) ? probe::digits_of(*value) : "";
}

}  // namespace

std::string render_csv(const Result& result) {
    std::string text =
        "profile,point,server,measure,value,unit,low,high,range,problems,unavailable,latency_kind\r\n";
    for (const Datum& datum : data_of(result)) {
        text +=
            fmt::format("{},{},{},{},{},{},{},{},{},{},{},{}\r\n", csv_text(datum.run.profile),
                        csv_text(describe_point(datum.run.point)), csv_text(datum.server), datum.measure,
                        csv_number(datum.value), datum.unit, csv_number(datum.low), csv_number(datum.high),
                        datum.low ? datum.range : "", caveats_of(result, datum), csv_text(datum.unavailable),
                        datum.latency_kind ? name_of(*datum.latency_kind) : "");
    }
    return text;
}

std::string render_bencher(const Result& result) {
    std::map<std::string, Json::Members> benchmarks;
    for (const Datum& datum : history_of(result)) {
        Json::Members bounds{{"value", datum.value}};
        if (datum.low && datum.high)
            bounds.insert(bounds.end(), {{"lower_value", datum.low}, {"upper_value", datum.high}});
        // Names are limited to 1024 characters, and two long ones must still differ.
        const std::string name = probe::printable(datum.benchmark());
        benchmarks[name.size() <= 1024 ? name
                                       : std::string{probe::cut_to(name, 1000)} + " " + fingerprint(name)]
            .emplace_back(datum.measure, Json::object(bounds));
    }
    return Json::object(benchmarks, [](const Json::Members& measures) { return Json::object(measures); })
               .text() +
           "\n";
}

std::string render_action_benchmark(const Result& result, Better direction) {
    std::vector<Json> entries;
    for (const Datum& datum : history_of(result)) {
        if (datum.better != direction) continue;
        Json::Members entry{{"name", probe::printable(datum.benchmark() + " / " + datum.measure)},
                            {"unit", datum.unit},
                            {"value", datum.value}};
        if (datum.low && datum.high)
            entry.emplace_back("range", fmt::format("{:.6g} to {:.6g}", *datum.low, *datum.high));
        if (const std::string caveats = caveats_of(result, datum); !caveats.empty())
            entry.emplace_back("extra", caveats);
        entries.push_back(Json::object(entry));
    }
    // The action throws on an empty list.
    if (entries.empty())
        entries.push_back(Json::object({{"name", std::string{"layerbench / valid runs"}},
                                        {"unit", std::string{"count"}},
                                        {"value", 1}}));
    return Json::array(entries).text() + "\n";
}

}  // namespace layerbench
