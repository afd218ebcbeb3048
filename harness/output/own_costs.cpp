#include "harness/output/own_costs.hpp"

#include <fmt/format.h>

#include <cmath>

namespace layerbench {
namespace {

constexpr std::size_t own_functions_listed = 8;

std::string with_location(const std::string& function, const std::string& location) {
    return location.empty() ? function : function + " (" + location + ")";
}

std::string way_there(const OwnLine& line) {
    std::string text = line.via.empty() ? "" : ", via " + line.via;
    double share = 1;
    for (const Caller& caller : line.callers) {
        text += fmt::format(
            ", {}from {}", caller.share < 0.9 * share ? fmt::format("{:.0f}% ", 100 * caller.share) : "",
            with_location(caller.function, caller.location.substr(caller.location.rfind('/') + 1)));
        share = caller.share;
    }
    return text;
}

}  // namespace

const OwnCosts* own_costs_of(const ServerResult& server, CostBasis basis) {
    const auto found = server.own_costs.find(basis);
    return found == server.own_costs.end() ? nullptr : &found->second;
}

std::string format_cost(double cost, CostBasis basis) {
    return basis == CostBasis::instructions ? format_count(std::round(cost)) : format_time(cost);
}

std::string describe_line(const OwnLine& line) {
    std::string text = line.location + way_there(line);
    return text.starts_with(", ") ? text.substr(2) : text;
}

std::string describe_place(const std::string& function, const OwnLine& line) {
    return with_location(function, line.location) + way_there(line);
}

std::vector<Row> own_cost_rows(const OwnCosts& costs, CostBasis basis) {
    const bool waits = basis == CostBasis::waiting;
    std::vector<Row> rows{
        {"per request", waits ? "kind" : "of all CPU", waits ? "waits in" : "your function", "line"}};
    for (std::size_t i = 0; i < std::min(costs.functions.size(), own_functions_listed); ++i) {
        const OwnCost& cost = costs.functions[i];
        if (i > 0 && (cost.per_request < costs.total_per_request / 200 || cost.samples < 5)) break;
        rows.push_back({format_time(cost.per_request),
                        waits ? cost.kind : format_share(cost.per_request / costs.total_per_request),
                        cost.function, ""});
        for (const OwnLine& line : cost.lines) {
            if (&line == &cost.lines.front()) {
                rows.back().back() = describe_line(line);
            } else if (line.per_request >= 0.15 * cost.per_request) {
                rows.push_back({"", "", "", describe_line(line)});
            } else {
                break;
            }
            if (line.per_request < 0.85 * cost.per_request)
                rows.back().back().insert(
                    0, fmt::format("{:.0f}% at ", 100 * line.per_request / cost.per_request));
        }
    }
    return rows;
}

std::vector<Row> cost_change_rows(const std::vector<CostChange>& changes, CostBasis basis) {
    std::vector<Row> rows{{basis == CostBasis::instructions ? "instructions/request"
                           : basis == CostBasis::cpu        ? "CPU/request"
                                                            : "waiting/request",
                           "base", "head", "change", "line"}};
    for (const CostChange& change : changes) {
        rows.push_back(
            {change.function + (change.kind.empty() ? "" : " (" + change.kind + ")"),
             format_cost(change.base, basis), format_cost(change.head, basis),
             (change.head > change.base ? "+" : "") + format_cost(change.head - change.base, basis),
             describe_line(change.line)});
    }
    return rows;
}

}  // namespace layerbench
