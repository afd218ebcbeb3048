#include "harness/system/cpus.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

/// Up to `count` CPUs: each core's first before any core's second.
std::vector<int> take(std::span<const Core> cores, unsigned count) {
    std::vector<int> cpus;
    for (std::size_t sibling = 0; sibling < 8; ++sibling) {
        for (const auto& core : cores) {
            if (sibling < core.cpus.size() && cpus.size() < count) cpus.push_back(core.cpus[sibling]);
        }
    }
    return cpus;
}

/// Whether a list of the kernel's, such as "0-3,8", has this CPU.
bool lists_cpu(const fs::path& file, int cpu) {
    const std::string list = try_read(file).value_or("");
    return std::ranges::any_of(split(trimmed(list), ","), [cpu](std::string_view range) {
        const std::size_t dash = range.find('-');
        return std::atoi(range.data()) <= cpu &&
               cpu <= std::atoi(range.data() + (dash == std::string_view::npos ? 0 : dash + 1));
    });
}

int node_of(const fs::path& cpu_folder) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator{cpu_folder, ignored}) {
        if (const std::string name = entry.path().filename(); name.starts_with("node"))
            return std::atoi(&name[4]);
    }
    return 0;
}

/// Those of one kind and one node, if any such have a core for each thread. Otherwise all, with like beside
/// like.
std::vector<Core> cores_for(const std::vector<Core>& cores, unsigned threads) {
    std::map<std::pair<int, int>, std::vector<Core>> fastest_first;
    for (const Core& core : cores) fastest_first[{-core.speed, core.node}].push_back(core);
    for (const auto& [kind, alike] : fastest_first) {
        if (alike.size() >= threads) return alike;
    }
    std::vector<Core> all;
    for (const auto& [kind, alike] : fastest_first) all.insert(all.end(), alike.begin(), alike.end());
    return all;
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

std::vector<Core> cores_of(const std::vector<int>& cpus, const fs::path& root) {
    std::map<int, Core> by_first_sibling;
    for (const int cpu : cpus) {
        const fs::path folder = root / fmt::format("sys/devices/system/cpu/cpu{}", cpu);
        const auto siblings = try_read(folder / "topology/thread_siblings_list");
        Core& core = by_first_sibling[siblings ? std::atoi(siblings->c_str()) : cpu];
        core.cpus.push_back(cpu);
        core.node = node_of(folder);
        // Intel lists its slow cores. Arm gives each a capacity of up to 1024, in which a few percent is no
        // other kind.
        const int capacity = std::atoi(try_read(folder / "cpu_capacity").value_or("1024").c_str());
        core.speed = lists_cpu(root / "sys/devices/cpu_atom/cpus", cpu) ? 0 : (capacity + 128) / 256;
    }
    std::vector<Core> cores;
    cores.reserve(by_first_sibling.size());
    for (auto& [first, core] : by_first_sibling) cores.push_back(std::move(core));
    return cores;
}

Placement place(const std::vector<Core>& cores, unsigned server_threads, unsigned load_threads) {
    if (cores.size() == 1) return {.server = {cores[0].cpus.back()}, .load = {cores[0].cpus.front()}};
    const std::vector<Core> chosen = cores_for(cores, server_threads + load_threads);
    // When both cannot have all they want, the cores are split in proportion.
    const std::size_t fair = chosen.size() * load_threads / (server_threads + load_threads);
    const std::size_t for_load = std::clamp<std::size_t>(fair, 1, load_threads);
    const std::span all{chosen};
    Placement placement{.server = take(all.subspan(for_load), server_threads),
                        .load = take(all.first(for_load), load_threads)};
    std::ranges::sort(placement.server);
    std::ranges::sort(placement.load);
    return placement;
}

std::string flaw_in(const Placement& placement, const fs::path& root) {
    const std::vector<Core> cores = cores_of(placement.all(), root);
    const auto differ_in = [&](int Core::*member) {
        return std::ranges::count(cores, cores.front().*member, member) < std::ssize(cores);
    };
    if (cores.size() < cores_of(placement.server, root).size() + cores_of(placement.load, root).size())
        return "share a physical core, so each slows the other down";
    if (differ_in(&Core::node)) return "lie on more than one NUMA node, so some memory is further away";
    return differ_in(&Core::speed) ? "have cores of different speeds" : "";
}

}  // namespace layerbench
