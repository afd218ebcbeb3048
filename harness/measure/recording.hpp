#pragma once

#include "harness/subject/server.hpp"

namespace layerbench {

/// Adds a few replies for each route, and for each of several inputs, to the traits. Returns the time that
/// the main entry's quickest reply took, with no delayed ACK to wait for.
Duration record_routes(Server& server, Traits& traits);

}  // namespace layerbench
