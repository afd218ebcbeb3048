#pragma once

#include <string>
#include <vector>

#include "harness/output/format.hpp"

// The user's own functions and lines, as people read them.
namespace layerbench {

/// Nothing if that was not measured.
const OwnCosts* own_costs_of(const ServerResult& server, CostBasis basis);

/// A time, or a number of instructions.
std::string format_cost(double cost, CostBasis basis);

/// "store.cpp:8, via sqlite3_prepare_v2, from Store::item (store.cpp:31)"
std::string describe_line(const OwnLine& line);

/// "Stmt::Stmt (store.cpp:8), via sqlite3_prepare_v2, from Store::item (store.cpp:31)"
std::string describe_place(const std::string& function, const OwnLine& line);

/// A heading, and then the dearest functions, each with its dearest lines.
std::vector<Row> own_cost_rows(const OwnCosts& costs, CostBasis basis);

/// A heading, and a row for each.
std::vector<Row> cost_change_rows(const std::vector<CostChange>& changes, CostBasis basis);

}  // namespace layerbench
