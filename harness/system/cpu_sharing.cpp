#include "harness/system/cpu_sharing.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench {
namespace {

const double stat_tick_ns = in_ns(stat_tick);

/// The most that an idle host's own chores take of each CPU, and of all where that cannot be seen.
constexpr double most_chores = 0.015;
constexpr double most_unseen_chores = 0.15;

CpuTimes times_between(const HostLoad& before, const HostLoad& after, int cpu) {
    if (!before.cpus.contains(cpu) || !after.cpus.contains(cpu)) return {.idle = after.at - before.at};
    const CpuTimes& from = before.cpus.at(cpu);
    const CpuTimes& to = after.cpus.at(cpu);
    return {to.idle - from.idle, to.steal - from.steal, to.soft_interrupts - from.soft_interrupts,
            to.hard_interrupts - from.hard_interrupts};
}

/// The time that went to processes.
double busy_ns_between(const HostLoad& before, const HostLoad& after, int cpu) {
    const CpuTimes times = times_between(before, after, cpu);
    return in_ns(after.at - before.at - times.idle - times.steal - times.soft_interrupts -
                 times.hard_interrupts);
}

/// CPUs among which work moves freely, so that only their sum can be explained.
struct CpuZone {
    std::vector<int> cpus;
    double unexplained_ns = 0;
    double explained_ns = 0;
    double busiest_ns = 0;

    /// Takes what it can of our work, and returns the rest.
    double explain(double work_ns) {
        const double taken = std::clamp(unexplained_ns, 0.0, work_ns);
        unexplained_ns -= taken;
        explained_ns += taken;
        return work_ns - taken;
    }

    /// As if it were all on one CPU, less rounding and what chores took of each of the others.
    [[nodiscard]] double worst_ns(double chores_ns) const {
        const auto count = static_cast<double>(cpus.size());
        const double pooled_ns = unexplained_ns - stat_tick_ns * std::sqrt(count) - chores_ns * (count - 1);
        return std::max({0.0, std::min(pooled_ns, busiest_ns), busiest_ns - explained_ns - stat_tick_ns});
    }
};

CpuZone zone_of(std::vector<int> cpus, const HostLoad& before, const HostLoad& after) {
    CpuZone zone{std::move(cpus)};
    for (const int cpu : zone.cpus) {
        const double busy_ns = busy_ns_between(before, after, cpu);
        zone.unexplained_ns += busy_ns;
        zone.busiest_ns = std::max(zone.busiest_ns, busy_ns);
    }
    return zone;
}

/// What chores take of one of our CPUs, going by the host's `others`.
double chores_ns_of(const std::vector<int>& others, std::size_t ours, const HostLoad& before,
                    const HostLoad& after) {
    const double wall_ns = in_ns(after.at - before.at);
    if (others.empty())
        return wall_ns * std::min(most_chores, most_unseen_chores / static_cast<double>(ours));
    double sum_ns = 0;
    for (const int cpu : others)
        sum_ns += std::clamp(busy_ns_between(before, after, cpu), 0.0, most_chores * wall_ns);
    return sum_ns / static_cast<double>(others.size());
}

}  // namespace

Intrusion intrusion_between(const HostLoad& before, const HostLoad& after, const Placement& placement,
                            const std::vector<int>& siblings, std::span<const OwnWork> ours) {
    const std::vector<int> placed = placement.all();
    std::vector<int> rest;
    for (const auto& [cpu, times] : after.cpus) {
        if (std::ranges::count(placed, cpu) + std::ranges::count(siblings, cpu) == 0) rest.push_back(cpu);
    }
    std::vector<CpuZone> zones{zone_of(rest, before, after), zone_of(siblings, before, after),
                               zone_of(placement.overlaps() ? placed : placement.server, before, after)};
    if (!placement.overlaps()) zones.push_back(zone_of(placement.load, before, after));
    const CpuZone& sibling_zone = zones[1];
    const std::span<const CpuZone> placed_zones = std::span{zones}.subspan(2);

    // Work of no fixed place goes to the other CPUs first, so that it cannot stand in for a stranger on ours.
    double roaming_ns = 0;
    for (const OwnWork& work : ours) {
        const auto home = std::ranges::find_if(zones, [&](const CpuZone& zone) {
            return !work.cpus.empty() && std::ranges::includes(zone.cpus, work.cpus);
        });
        roaming_ns += home == zones.end() ? in_ns(work.cpu) : home->explain(in_ns(work.cpu));
    }
    for (CpuZone& zone : zones) roaming_ns = zone.explain(roaming_ns);

    const double wall_ns = in_ns(after.at - before.at);
    const auto count = static_cast<double>(placed.size());
    const double chores_ns = chores_ns_of(rest.empty() ? siblings : rest, placed.size(), before, after);
    Intrusion intrusion{.worst = {.sibling_share = sibling_zone.worst_ns(chores_ns) / wall_ns}};
    double others_ns = -stat_tick_ns * count;
    for (const CpuZone& zone : placed_zones) {
        others_ns += zone.unexplained_ns;
        intrusion.worst.other_share =
            std::max(intrusion.worst.other_share, zone.worst_ns(chores_ns) / wall_ns);
    }
    intrusion.other_share = std::max(0.0, others_ns) / wall_ns / count;
    for (const int cpu : placed) {
        const Duration stolen = times_between(before, after, cpu).steal;
        intrusion.stolen += stolen;
        intrusion.worst.steal_share = std::max(intrusion.worst.steal_share, in_ns(stolen) / wall_ns);
    }
    intrusion.steal_share = in_ns(intrusion.stolen) / wall_ns / count;
    return intrusion;
}

Duration interrupts_due_to(const OwnWork& work, const HostLoad& before, const HostLoad& after,
                           std::span<const OwnWork> ours) {
    if (work.cpu <= 0s) return 0s;
    const auto time_on = [](const OwnWork& each, int cpu) {
        return std::ranges::count(each.cpus, cpu) == 0
                   ? 0
                   : seconds(each.cpu) / static_cast<double>(each.cpus.size());
    };
    Duration due{0};
    Duration off_our_clocks = stat_tick;
    for (const int cpu : work.cpus) {
        const CpuTimes times = times_between(before, after, cpu);
        double all = 0;
        for (const OwnWork& each : ours) all += time_on(each, cpu);
        due += from_seconds(seconds(times.soft_interrupts) * time_on(work, cpu) / all);
        off_our_clocks += after.at - before.at - times.idle - times.steal - from_seconds(all);
    }
    // Should the kernel have charged them after all, none of the busy time is left for them.
    return std::clamp<Duration>(off_our_clocks, 0s, std::min(due, work.cpu));
}

InterruptMeter::InterruptMeter(std::vector<int> cpus, fs::path root) : root_{std::move(root)} {
    if (accounts_interrupts_apart(root_)) cpus_ = std::move(cpus);
}

Duration InterruptMeter::read() const {
    Duration total{0};
    if (cpus_.empty()) return total;
    HostLoad load = read_host_load(root_);
    for (const int cpu : cpus_) total += load.cpus[cpu].soft_interrupts + load.cpus[cpu].hard_interrupts;
    return total;
}

void InterruptMeter::start() {
    at_start_ = read();
}

Duration InterruptMeter::with_interrupts(Duration clocked) {
    interrupts_ += read() - at_start_;
    clocked_ += clocked;
    if (clocked_ < least_work_to_tell) return clocked;
    return clocked + from_seconds(seconds(clocked) * std::min(1.0, seconds(interrupts_) / seconds(clocked_)));
}

}  // namespace layerbench
