#pragma once

#include <string>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

/// Fills in a server's counts, with their parts and call sites, and adds what must be said of them.
void summarize_counts(ServerResult& server, std::vector<Problem>& problems);

/// How many more allocations a request makes under load than on one connection, if the two do not agree.
std::optional<double> contradiction_under_load(const Figures& figures);

/// Head less base, for each count that both have.
Contrasts count_differences(const Figures& base, const Figures& head);

}  // namespace layerbench
