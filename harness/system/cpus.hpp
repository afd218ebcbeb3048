#pragma once

#include <string>
#include <vector>

#include "base/paths.hpp"

namespace layerbench {

/// The CPUs that the harness was started with, whatever it has pinned itself to since.
const std::vector<int>& allowed_cpus();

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

/// Gives server and generator a CPU per thread as far as they go: on separate cores where there are two, and
/// on the fastest kind of core of one node that has enough.
Placement place(const std::vector<Core>& cores, unsigned server_threads, unsigned load_threads);

/// How the placement falls short of that, to follow "Generator and server". Empty if it does not.
std::string flaw_in(const Placement& placement, const fs::path& root = "/");

}  // namespace layerbench
