#pragma once

#include <string>
#include <vector>

#include "harness/output/format.hpp"

// The routes of a mix, as people read them. Each of these gives nothing for a lone request.
namespace layerbench {

/// A row for each route of one server, with a column for each main metric that any of them has.
std::vector<Row> route_rows(const Run& run, const ServerResult& server);

/// A row for each route's CPU per request in base and head, and one for whatever else changed in it.
std::vector<Row> route_change_rows(const Run& run);

/// The rows as a table, after an empty line.
std::string route_table(const std::vector<Row>& rows);

/// The few routes that changed most, each as `in the route "search", CPU/request 12 µs → 240 µs (+1900%)`.
std::vector<std::string> describe_changed_routes(const Run& run);

}  // namespace layerbench
