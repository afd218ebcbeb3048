#pragma once

#include <optional>

#include "harness/analysis/capacity/search.hpp"
#include "harness/model/result.hpp"

namespace layerbench {

/// Whose CPU was full, if anyone's.
std::optional<Capacity> out_of_cpu(const ServerResult& server, const CpuUse& used);

/// What kept the server from holding the lowest rate that it missed.
Capacity what_gave_way(const Run& run, const ServerResult& server, const Standing& standing, Limits limits);

}  // namespace layerbench
