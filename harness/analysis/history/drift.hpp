#pragma once

#include "harness/model/result.hpp"

namespace layerbench {

/// Adds what the changes leave over of that between the ends, and where it built up. The history must have
/// its levels.
void add_drift(const Comparison& ends, const std::vector<Change>& changes, History& history);

}  // namespace layerbench
