#pragma once

#include <optional>

#include "base/paths.hpp"
#include "harness/system/tree.hpp"

namespace layerbench {

/// What all the processes of a tree hold at one moment.
struct Footprint {
    /// The proportional set size: a page that several processes share is divided among them. Pages that
    /// were swapped out count too, and so do those of hugetlb. The kernel does not divide these, so the
    /// shared ones are counted once, in the process that has most.
    double resident_bytes = 0;
    double peak_resident_bytes = 0;  ///< That, and by how much each process was ever above its present size.
    double descriptors = 0;
    double threads = 0;
};

/// Nothing if a living process cannot be read, as one of another user cannot. `root` stands for "/".
std::optional<Footprint> read_footprint(const ProcessTree& tree, const fs::path& root = "/");

}  // namespace layerbench
