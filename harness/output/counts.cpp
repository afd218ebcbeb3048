#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/output/footnotes.hpp"
#include "harness/output/format.hpp"
#include "harness/output/routes.hpp"
#include "harness/output/text.hpp"

namespace layerbench {
namespace {

std::string remarks(const ServerResult& server, Metric metric) {
    const Figure& figure = server.metrics.at(metric);
    std::vector<std::string> parts;
    if (figure.at_least && figure.at_most) {
        parts.push_back(
            fmt::format("between {} and {}", format_count(*figure.at_least), format_count(*figure.at_most)));
    } else if (figure.steady == false && figure.min && figure.max > figure.min &&
               format_count(*figure.min) != format_count(*figure.max)) {
        parts.push_back(fmt::format("from {} to {}", format_count(*figure.min), format_count(*figure.max)));
    }
    if (metric == Metric::syscalls_per_request && !server.syscalls.empty())
        parts.push_back(describe_syscalls(server));
    if (figure.background)
        parts.push_back(fmt::format("besides {} a second when idle", format_count(*figure.background)));

    return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string render_sites(const std::vector<Site>& sites, bool as_changes) {
    const auto number = as_changes ? format_difference : format_count;
    std::vector<Row> rows{{"  allocs", "bytes", "where"}};
    for (const Site& site : sites)
        rows.push_back(
            {number(site.allocations_per_request), number(site.bytes_per_request), describe_site(site)});
    return format_table(rows, "rrl");
}

std::string render_counts(const Result& result, const Run& run) {
    if (run.servers.empty()) return {};
    const ServerResult& server = run.servers.front();
    Footnotes notes{result, run};
    std::vector<Row> rows;
    for (const auto& [metric, figure] : server.metrics)
        rows.push_back({label_of(metric), notes.figure(server.metrics, metric), remarks(server, metric)});
    std::string text =
        fmt::format("{} · per request on one connection (under load: {})\n{}: {}\n\n{}",
                    describe_requests(run.conditions), counted(run.conditions.connections, "connection"),
                    server.name, server.command, format_table(rows, "lrl"));
    text += route_table(route_rows(run, server));
    for (const RouteResult& route : server.requests) {
        if (!route.sites.empty())
            text += fmt::format("\nIn \"{}\":\n{}", route.name, render_sites(route.sites, false));
    }
    if (!server.sites.empty() && server.requests.empty()) text += "\n" + render_sites(server.sites, false);
    return text + notes.text();
}

}  // namespace layerbench
