#pragma once

#include <vector>

#include "harness/model/hotspots.hpp"

namespace layerbench {

/// The functions whose cost differs by more than chance, the largest rise first.
std::vector<CostChange> cost_changes(const OwnCosts& base, const OwnCosts& head);

}  // namespace layerbench
