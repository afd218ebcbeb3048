#include "harness/output/routes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/model/rungs.hpp"
#include "harness/output/checks.hpp"

namespace layerbench {
namespace {

constexpr std::size_t most_routes_named = 3;

bool has_changed(const Contrast& contrast) {
    return contrast.verdict == Verdict::worse || contrast.verdict == Verdict::better;
}

std::string route_change(const Contrast& contrast) {
    return contrast.paired ? format_change(contrast.paired->value)
                           : format_difference(contrast.difference.value_or(0));
}

const Figures& figures_of(const Run& run, const std::string& server, const std::string& route) {
    static const Figures none;
    const RouteResult* found = run.server(server) != nullptr ? run.server(server)->request(route) : nullptr;
    return found != nullptr ? found->metrics : none;
}

std::string describe_route_change(const Run& run, const RouteComparison& route, Metric metric) {
    return fmt::format("in the route \"{}\" {} {} → {} ({})", route.name, label_of(metric),
                       format_figure(figures_of(run, "base", route.name), metric),
                       format_figure(figures_of(run, "head", route.name), metric),
                       route_change(route.metrics.at(metric)));
}

}  // namespace

std::vector<Row> route_rows(const Run& run, const ServerResult& server) {
    if (server.requests.empty()) return {};
    std::vector<Metric> metrics{Metric::latency_p50_us,       Metric::latency_p99_us,
                                Metric::cpu_ns_per_request,   Metric::allocations_per_request,
                                Metric::syscalls_per_request, Metric::instructions_per_request};
    std::erase_if(metrics, [&](Metric metric) {
        return std::ranges::none_of(server.requests, [&](const RouteResult& route) {
            return value_of(route.metrics, metric).has_value();
        });
    });
    const Comparison* own = run.comparison(server.name);
    const bool has_ceiling =
        own != nullptr && own->base == chosen_ceiling(run.conditions) && own->rotations > 0U;
    std::vector<Row> rows{{"route of " + server.name, "share"}};
    for (const Metric metric : metrics)
        rows[0].emplace_back(metric->heading.empty() ? metric->label : metric->heading);
    if (has_ceiling) rows[0].emplace_back("ceiling's CPU");
    for (const RouteResult& route : server.requests) {
        Row& row = rows.emplace_back(Row{route.name, format_share(route.share)});
        for (const Metric metric : metrics) row.push_back(format_figure(route.metrics, metric));
        if (has_ceiling)
            row.push_back(format_figure(figures_of(run, own->base, route.name), Metric::cpu_ns_per_request));
    }
    return rows;
}

std::vector<Row> route_change_rows(const Run& run) {
    const Comparison* comparison = run.comparison("head");
    if (comparison == nullptr) return {};
    std::vector<Row> rows{{"route", "share", "", "base", "head", "change", "99% interval", "verdict"}};
    for (const RouteComparison& route : comparison->requests) {
        const auto request = std::ranges::find(run.conditions.requests, route.name, &MixedRequest::name);
        Row start{route.name, request == run.conditions.requests.end() ? "" : format_share(request->share)};
        for (const auto& [metric, contrast] : route.metrics) {
            const bool is_other_count = !metric->detail && contrast.difference.value_or(0) != 0;
            if (metric != Metric::cpu_ns_per_request && !has_changed(contrast) && !is_other_count) continue;
            Row& row = rows.emplace_back(std::exchange(start, {"", ""}));
            row.insert(row.end(),
                       {label_of(metric), format_figure(figures_of(run, "base", route.name), metric),
                        format_figure(figures_of(run, "head", route.name), metric), route_change(contrast),
                        format_interval(contrast.interval()), vote_of(metric, contrast)});
        }
    }
    return rows.size() > 1 ? rows : std::vector<Row>{};
}

std::string route_table(const std::vector<Row>& rows) {
    if (rows.empty()) return {};
    return "\n" + format_table(rows, rows[0].back() == "verdict"
                                         ? "lrlrrrll"
                                         : "l" + std::string(rows[0].size() - 1, 'r'));
}

std::vector<std::string> describe_changed_routes(const Run& run) {
    const Comparison& comparison = run.comparisons.front();
    std::vector<RouteComparison> routes = comparison.requests;
    std::ranges::stable_sort(routes, std::greater{}, [&](const RouteComparison& route) {
        return std::pair{route.name == comparison.decided_by_request,
                         static_cast<float>(std::abs(share_of_change(run, route)))};
    });
    // A change too small for a route's own vote is named where it makes up half of the mix's.
    const Contrast mix = run.contrast("head", Metric::cpu_ns_per_request);
    std::vector<std::string> changes;
    for (const RouteComparison& route : routes) {
        const auto voter =
            std::ranges::find_if(route.metrics, [](const auto& entry) { return has_changed(entry.second); });
        if (has_changed(mix) && share_of_change(run, route) >= 0.5) {
            changes.push_back(describe_route_change(run, route, Metric::cpu_ns_per_request));
        } else if (voter != route.metrics.end()) {
            changes.push_back(describe_route_change(run, route, voter->first));
        }
    }
    if (changes.size() > most_routes_named) {
        const std::size_t more = changes.size() - most_routes_named;
        changes.resize(most_routes_named);
        changes.push_back("and " + counted(more, "more route"));
    }
    return changes;
}

}  // namespace layerbench
