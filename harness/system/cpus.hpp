#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "base/paths.hpp"

namespace layerbench {

/// The CPUs that the harness was started with, whatever it has pinned itself to since.
const std::vector<int>& allowed_cpus();

/// None if the thread is gone.
std::vector<int> affinity_of(pid_t thread);

/// From a file with a list of the kernel's, such as "0-3,8".
std::vector<int> cpus_listed_in(const fs::path& file);

/// The CPUs that may be asked for by number: `allowed`, and the isolated ones (`isolcpus`), which no process
/// has unless it asks. A container's cpuset may still rule those out.
std::vector<int> choosable_cpus(const std::vector<int>& allowed, const fs::path& root = "/");

/// Whether the kernel lets us have every one of these.
bool may_run_on(const std::vector<int>& cpus);

/// For this thread and those that it starts.
void pin_harness(const std::vector<int>& cpus);

struct Placement {
    std::vector<int> server;
    std::vector<int> load;

    [[nodiscard]] std::vector<int> all() const;
    [[nodiscard]] bool overlaps() const { return all().size() < server.size() + load.size(); }
};

/// A physical core.
struct Core {
    std::vector<int> cpus;
    int node = 0;   ///< Of memory (NUMA).
    int speed = 0;  ///< Larger for a faster kind of core.
};

/// These CPUs, grouped by core. `root` stands for "/", so that tests can lay out /sys themselves.
std::vector<Core> cores_of(const std::vector<int>& cpus, const fs::path& root = "/");

/// Up to `count` CPUs: each core's first before any core's second.
std::vector<int> spread_over(std::span<const Core> cores, unsigned count);

/// Gives server and generator a CPU per thread as far as they go: on separate cores where there are two, and
/// on the fastest kind of core of one node that has enough.
Placement place(const std::vector<Core>& cores, unsigned server_threads, unsigned load_threads);

/// Up to `count` of the `allowed` CPUs for one side, when the other's have been chosen by hand: on other
/// cores if there are any, and as like the chosen as may be.
std::vector<int> place_beside(const std::vector<int>& chosen, const std::vector<int>& allowed, unsigned count,
                              const fs::path& root = "/");

/// The other threads of these CPUs' cores.
std::vector<int> siblings_of(const std::vector<int>& cpus, const fs::path& root = "/");

/// The `allowed` CPUs on cores that have none of `taken`; failing that, their siblings; failing that, none.
std::vector<int> cpus_clear_of(const std::vector<int>& taken, const std::vector<int>& allowed,
                               const fs::path& root = "/");

/// How a placement falls short of what `place` aims for, in sentences with their remedies. Empty if it does
/// not.
std::string flaw_in(const Placement& placement, const fs::path& root = "/");

}  // namespace layerbench
