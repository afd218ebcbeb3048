#pragma once

#include "harness/model/secrets.hpp"
#include "harness/model/traffic.hpp"
#include "loadgen/scenario.hpp"

namespace layerbench {

/// The requests' bytes, with `${NAME}` expanded and a slot for each `{name}` that is known. The
/// expectations are those that the profile states.
loadgen::Scenario to_wire(const Traffic& traffic, Secrets& secrets);

}  // namespace layerbench
