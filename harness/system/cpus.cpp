#include "harness/system/cpus.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <thread>

#include "base/text.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

fs::path folder_of(int cpu, const fs::path& root) {
    return root / fmt::format("sys/devices/system/cpu/cpu{}", cpu);
}

std::vector<int> without(const std::vector<int>& cpus, const std::vector<int>& others) {
    std::vector<int> rest;
    std::ranges::set_difference(cpus, others, std::back_inserter(rest));
    return rest;
}

std::vector<int> isolated_cpus(const fs::path& root) {
    return cpus_listed_in(root / "sys/devices/system/cpu/isolated");
}

bool set_affinity(const std::vector<int>& cpus) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int cpu : cpus) CPU_SET(cpu, &set);
    return ::sched_setaffinity(0, sizeof set, &set) == 0;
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
        std::vector<int> cpus = affinity_of(0);
        if (cpus.empty()) throw_errno("sched_getaffinity");
        return cpus;
    }();
    return allowed;
}

std::vector<int> affinity_of(pid_t thread) {
    std::vector<int> cpus;
    cpu_set_t set;
    if (::sched_getaffinity(thread, sizeof set, &set) != 0) return cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
    }
    return cpus;
}

std::vector<int> cpus_listed_in(const fs::path& file) {
    std::vector<int> cpus;
    const std::string list = try_read(file).value_or("");
    for (const std::string_view range : split(trimmed(list), ",")) {
        const int last = std::atoi(range.data() + (range.find('-') + 1));  // Without a dash, the same number.
        for (int cpu = std::atoi(range.data()); cpu <= last; ++cpu) cpus.push_back(cpu);
    }
    return cpus;
}

std::vector<int> choosable_cpus(const std::vector<int>& allowed, const fs::path& root) {
    std::vector<int> cpus;
    std::ranges::set_union(allowed, isolated_cpus(root), std::back_inserter(cpus));
    return cpus;
}

bool may_run_on(const std::vector<int>& cpus) {
    bool may = false;
    std::thread{[&] { may = set_affinity(cpus) && affinity_of(0) == cpus; }}.join();
    return may;
}

void pin_harness(const std::vector<int>& cpus) {
    allowed_cpus();
    if (!set_affinity(cpus)) throw_errno("sched_setaffinity");
}

std::vector<int> Placement::all() const {
    std::set<int> cpus{server.begin(), server.end()};
    cpus.insert(load.begin(), load.end());
    return {cpus.begin(), cpus.end()};
}

std::vector<Core> cores_of(const std::vector<int>& cpus, const fs::path& root) {
    std::map<int, Core> by_first_sibling;
    const std::vector<int> slow = cpus_listed_in(root / "sys/devices/cpu_atom/cpus");
    for (const int cpu : cpus) {
        const fs::path folder = folder_of(cpu, root);
        const auto siblings = try_read(folder / "topology/thread_siblings_list");
        Core& core = by_first_sibling[siblings ? std::atoi(siblings->c_str()) : cpu];
        core.cpus.push_back(cpu);
        core.node = node_of(folder);
        // Intel lists its slow cores. Arm gives each a capacity of up to 1024, in which a few percent is no
        // other kind.
        const int capacity = std::atoi(try_read(folder / "cpu_capacity").value_or("1024").c_str());
        core.speed = std::ranges::count(slow, cpu) > 0 ? 0 : (capacity + 128) / 256;
    }
    std::vector<Core> cores;
    cores.reserve(by_first_sibling.size());
    for (auto& [first, core] : by_first_sibling) cores.push_back(std::move(core));
    return cores;
}

std::vector<int> spread_over(std::span<const Core> cores, unsigned count) {
    std::vector<int> cpus;
    for (std::size_t sibling = 0; sibling < 8; ++sibling) {
        for (const auto& core : cores) {
            if (sibling < core.cpus.size() && cpus.size() < count) cpus.push_back(core.cpus[sibling]);
        }
    }
    std::ranges::sort(cpus);
    return cpus;
}

Placement place(const std::vector<Core>& cores, unsigned server_threads, unsigned load_threads) {
    if (cores.size() == 1) return {.server = {cores[0].cpus.back()}, .load = {cores[0].cpus.front()}};
    const std::vector<Core> chosen = cores_for(cores, server_threads + load_threads);
    // When both cannot have all they want, the cores are split in proportion.
    const std::size_t fair = chosen.size() * load_threads / (server_threads + load_threads);
    const std::size_t for_load = std::clamp<std::size_t>(fair, 1, load_threads);
    const std::span all{chosen};
    return {.server = spread_over(all.subspan(for_load), server_threads),
            .load = spread_over(all.first(for_load), load_threads)};
}

std::vector<int> place_beside(const std::vector<int>& chosen, const std::vector<int>& allowed, unsigned count,
                              const fs::path& root) {
    const std::vector<int> clear = cpus_clear_of(chosen, allowed, root);
    const Core model = cores_of(chosen, root).front();
    const auto unlikeness = [&](const Core& core) {
        return std::pair{core.node != model.node, core.speed != model.speed};
    };
    std::vector<Core> cores = cores_of(clear.empty() ? allowed : clear, root);
    std::ranges::stable_sort(cores, {}, unlikeness);
    return spread_over(cores, count);
}

std::vector<int> siblings_of(const std::vector<int>& cpus, const fs::path& root) {
    std::set<int> all;
    for (const int cpu : cpus)
        std::ranges::copy(cpus_listed_in(folder_of(cpu, root) / "topology/thread_siblings_list"),
                          std::inserter(all, all.end()));
    return without({all.begin(), all.end()}, cpus);
}

std::vector<int> cpus_clear_of(const std::vector<int>& taken, const std::vector<int>& allowed,
                               const fs::path& root) {
    const std::vector<int> spare = without(allowed, taken);
    const std::vector<int> clear = without(spare, siblings_of(taken, root));
    return clear.empty() ? spare : clear;
}

std::string flaw_in(const Placement& placement, const fs::path& root) {
    const std::vector<Core> cores = cores_of(placement.all(), root);
    const auto differ_in = [&](int Core::*member) {
        return std::ranges::count(cores, cores.front().*member, member) < std::ssize(cores);
    };
    std::vector<std::string> flaws;
    if (cores.size() < cores_of(placement.server, root).size() + cores_of(placement.load, root).size())
        flaws.emplace_back("share a physical core, so each slows the other down");
    if (differ_in(&Core::node))
        flaws.emplace_back("lie on more than one NUMA node, so some memory is further away");
    if (differ_in(&Core::speed)) flaws.emplace_back("have cores of different speeds");
    std::string text;
    if (!flaws.empty())
        text = fmt::format(
            "Generator and server {}. Use fewer threads, or choose with --server-cpus and --load-cpus. ",
            fmt::join(flaws, "; and "));
    for (const std::vector<int>* side : {&placement.server, &placement.load}) {
        if (side->size() > 1 && without(*side, isolated_cpus(root)) != *side)
            text += fmt::format(
                "Of the CPUs {}, some are isolated, and the kernel does not spread threads over those: all "
                "may "
                "share one. Use one isolated CPU for each side, unless the server pins its own threads. ",
                fmt::join(*side, ","));
    }
    return std::string{trimmed(text)};
}

}  // namespace layerbench
