#pragma once

#include <vector>

#include "harness/model/hotspots.hpp"
#include "harness/output/markup.hpp"

namespace layerbench {

/// Callers above their callees, each as wide as its time. With a base, a box is coloured by how its time
/// changed.
Html flame_graph(const std::vector<FlameNode>& nodes, const std::vector<FlameNode>* base = nullptr);

}  // namespace layerbench
