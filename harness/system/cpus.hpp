#pragma once

#include <vector>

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

/// The allowed CPUs, grouped by physical core.
std::vector<std::vector<int>> allowed_cores();

/// Gives server and generator a CPU per thread as far as they go, on separate physical cores
/// where there are two.
Placement place(const std::vector<std::vector<int>>& cores, unsigned server_threads, unsigned load_threads);

}  // namespace layerbench
