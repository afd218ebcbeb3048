#pragma once

#include <string>
#include <vector>

#include "harness/output/format.hpp"

namespace layerbench {

/// A snapshot with a column for each outcome: how many, how slow, and which causes, counters and notes
/// go with it. The first row is the heading.
std::vector<Row> outcome_rows(const probe::Snapshot& snapshot);

/// What a server's probes and trackers said, beside what its replies showed. Empty without either.
std::string render_inside(const ServerResult& server, const std::string& title);

}  // namespace layerbench
