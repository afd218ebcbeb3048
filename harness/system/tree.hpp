#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

#include "base/time.hpp"

namespace layerbench {

struct TreeUsage {
    /// Of every thread and process, living or reaped. It lags by up to a tick while any is running.
    Duration cpu{0};
    Duration reaped_cpu{0};          ///< The part of that which ended processes used, in whole ticks.
    bool idle = true;                ///< No thread is running, or held by a tracer.
    bool discards_children = false;  ///< A parent ignores SIGCHLD, so a dead child's CPU is lost.
    std::size_t processes = 0;
    std::map<pid_t, Duration> thread_cpu;  ///< In whole ticks.
    std::map<pid_t, int> last_cpus;        ///< Where each thread last ran.
};

/// All the processes of one server, however it forks.
class ProcessTree {
public:
    /// What the harness started.
    static ProcessTree below(pid_t supervisor) { return {supervisor, {}, true}; }

    /// A container that the harness started, by its first process.
    static ProcessTree within(pid_t first) { return {0, {first}, true}; }

    /// Somebody else's processes and their descendants, which are only ever read.
    static ProcessTree around(std::vector<pid_t> processes) { return {0, std::move(processes), false}; }

    [[nodiscard]] std::vector<pid_t> processes() const;
    [[nodiscard]] TreeUsage usage() const;
    [[nodiscard]] bool is_alive() const { return usage().processes > 0; }

    /// The CPUs on which any of its threads may run.
    [[nodiscard]] std::vector<int> allowed_cpus() const;

    /// How often each of its threads has gone to sleep.
    [[nodiscard]] std::map<pid_t, double> sleeps() const;

    /// The usage once the tree has come to rest, or at `limit`, when `idle` is false.
    TreeUsage settle(Duration limit) const;

    /// Our id for the process that calls itself so, as one in a container does.
    [[nodiscard]] pid_t known_as(pid_t own_id) const;

    /// Whether it is ours to signal and to trace. A container is not, unless we are root or its user.
    [[nodiscard]] bool is_within_reach() const;

    /// These signal a tree only if the harness started it.
    void terminate() const;
    void pause() const;
    void resume() const;

private:
    ProcessTree(pid_t supervisor, std::vector<pid_t> tops, bool is_ours)
        : supervisor_{supervisor}, tops_{std::move(tops)}, is_ours_{is_ours} {}

    void signal(int number) const;

    pid_t supervisor_;
    std::vector<pid_t> tops_;
    bool is_ours_;
};

}  // namespace layerbench
