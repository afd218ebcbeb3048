#pragma once

#include <cstdint>

#include "harness/analysis/rotations/planning.hpp"
#include "harness/measure/rotations/rotated_server.hpp"

namespace layerbench {

/// Ages fresh processes in ever longer stages, with laps at each. Returns after how many requests they cost
/// what they go on costing, or zero if the plan's own warm-up is enough.
std::uint64_t requests_until_warm(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed);

/// A server is examined once, and cold. The process that has just been watched often shows it to be quicker.
ServerFacts facts_when_warm(ServerFacts facts, RotatedServer& watched, const RotationPlan& plan,
                            std::uint64_t warmup_requests);

}  // namespace layerbench
