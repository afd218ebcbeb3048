#pragma once

#include "harness/analysis/verdict/fold.hpp"
#include "harness/model/result.hpp"

namespace layerbench {

/// Says whether a loss is within what was accepted, and adds the rows that could still change that to those
/// that are open. `base` has the figures that shares are of.
void hold_to_accepted(const std::vector<Vote>& votes, const std::vector<Acceptance>& accepted,
                      const Figures& base, Comparison& comparison);

}  // namespace layerbench
