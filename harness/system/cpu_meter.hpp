#pragma once

#include <ctime>
#include <optional>
#include <vector>

#include "base/descriptor.hpp"
#include "harness/system/tree.hpp"

namespace layerbench {

/// Reads a tree's CPU time in microseconds, where `ProcessTree::settle` takes hundreds. It knows only the
/// processes and threads that were there when it was made, and it polls, so it needs a CPU of its own.
class CpuMeter {
public:
    /// It holds a descriptor for each thread.
    static constexpr std::size_t most_threads = 200;

    explicit CpuMeter(const ProcessTree& tree);

    /// The CPU time so far, once every thread sleeps: the clock of one that runs lags by milliseconds.
    /// Nothing if they do not all sleep within `limit`, or if a process has ended.
    [[nodiscard]] std::optional<Duration> read_when_asleep(Duration limit) const;

private:
    [[nodiscard]] std::optional<Duration> read() const;

    std::vector<clockid_t> clocks_;
    std::vector<Descriptor> threads_;  ///< Each one's stat file.
};

}  // namespace layerbench
