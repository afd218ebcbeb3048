#pragma once

#include <cstdint>

#include "harness/measure/rotations/rotated_server.hpp"

namespace layerbench {

/// Loads each server for the plan's warm-up, on as many connections as a volley has.
void warm_up(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed);

/// One reading of CPU per request and of a lone request's latency, for the whole load and for each route.
/// The servers must be connected. With one `seed`, they get the same requests.
void take_lap(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed);

}  // namespace layerbench
