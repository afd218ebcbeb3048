#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "harness/system/tree.hpp"

namespace layerbench {

/// Counts the operations that a server has had done through io_uring. They go by shared memory, where strace
/// does not see them.
class RingMeter {
public:
    /// Those completed so far. Nothing until it has seen a ring, which takes Linux 5.16.
    std::optional<double> read(const ProcessTree& tree);

private:
    /// By inode, since forks share a ring. One that was closed keeps its last reading.
    std::map<std::uint64_t, double> completions_;
};

}  // namespace layerbench
