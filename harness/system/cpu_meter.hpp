#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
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

    /// The same at once. Nothing if a process has ended.
    [[nodiscard]] std::optional<Duration> read() const;

    /// Whether the tree still has just the processes and threads that it had. False too where that cannot be
    /// told.
    [[nodiscard]] bool knows_every_thread() const;

private:
    struct Thread {
        Descriptor stat;
        std::string children_file;
        std::optional<std::string> children;
    };

    std::vector<clockid_t> clocks_;
    std::vector<Thread> threads_;
    std::map<pid_t, std::size_t> threads_in_process_;
};

}  // namespace layerbench
