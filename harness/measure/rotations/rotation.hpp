#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "harness/measure/rotations/paired_server.hpp"

namespace layerbench {

/// What was seen of servers that took the load in turn. Each is known by its place in the order.
struct Rotation {
    template <typename Sample>
    using ByPlace = std::vector<std::pair<std::size_t, Sample>>;

    double warmup_ms = 0;
    ByPlace<Volleys> volleys;
    ByPlace<Slice> slices;
    ByPlace<Slice> long_slices;
    std::vector<PairSide> wholes;
    std::uint64_t requests = 0;  ///< To all the servers, measured or not.
    Duration interrupts{0};      ///< That served those, and that no server's clock has.

    /// Raises every reading of CPU time by this cost.
    void add_to_each_request(double each_ns);

    /// Adds one server's samples, or two servers' in the order that they were taken, to a pair.
    void add_to(Pair& pair, const std::map<std::size_t, Side>& sides) const;
};

/// Runs the plan on the servers. Runs of volleys go round in the order given, so that each follows another
/// server's. Slices go there and back (ABBA), so that a steady drift favours none.
Rotation load_in_rotation(const std::vector<PairedServer*>& servers, const PairPlan& plan,
                          std::uint64_t seed = 0);

}  // namespace layerbench
