#include "harness/system/cpus.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "harness/system/files.hpp"

namespace layerbench {
namespace {

/// Up to `count` CPUs: each core's first before any core's second.
std::vector<int> take(std::span<const std::vector<int>> cores, unsigned count) {
    std::vector<int> cpus;
    for (std::size_t sibling = 0; sibling < 8; ++sibling) {
        for (const auto& core : cores) {
            if (sibling < core.size() && cpus.size() < count) cpus.push_back(core[sibling]);
        }
    }
    return cpus;
}

}  // namespace

const std::vector<int>& allowed_cpus() {
    static const std::vector<int> allowed = [] {
        cpu_set_t set;
        if (::sched_getaffinity(0, sizeof set, &set) != 0) throw_errno("sched_getaffinity");
        std::vector<int> cpus;
        for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
        }
        return cpus;
    }();
    return allowed;
}

void pin_harness(const std::vector<int>& cpus) {
    allowed_cpus();
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int cpu : cpus) CPU_SET(cpu, &set);
    if (::sched_setaffinity(0, sizeof set, &set) != 0) throw_errno("sched_setaffinity");
}

std::vector<int> Placement::all() const {
    std::set<int> cpus{server.begin(), server.end()};
    cpus.insert(load.begin(), load.end());
    return {cpus.begin(), cpus.end()};
}

std::vector<std::vector<int>> allowed_cores() {
    std::map<int, std::vector<int>> by_first_sibling;
    for (const int cpu : allowed_cpus()) {
        const auto siblings =
            try_read(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
        by_first_sibling[siblings ? std::atoi(siblings->c_str()) : cpu].push_back(cpu);
    }
    std::vector<std::vector<int>> cores;
    cores.reserve(by_first_sibling.size());
    for (auto& [first, cpus] : by_first_sibling) cores.push_back(std::move(cpus));
    return cores;
}

Placement place(const std::vector<std::vector<int>>& cores, unsigned server_threads, unsigned load_threads) {
    if (cores.size() == 1) return {.server = {cores[0].back()}, .load = {cores[0].front()}};
    // When both cannot have all they want, the cores are split in proportion.
    const std::size_t fair = cores.size() * load_threads / (server_threads + load_threads);
    const std::size_t for_load = std::clamp<std::size_t>(fair, 1, load_threads);
    const std::span all{cores};
    return {.server = take(all.subspan(for_load), server_threads),
            .load = take(all.first(for_load), load_threads)};
}

}  // namespace layerbench
