#include "harness/analysis/capacity/bottleneck.hpp"

#include <algorithm>
#include <cmath>

#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

/// From this share on, a CPU is taken to be full.
constexpr double full_share = 0.85;

/// The mean latency at the lightest load that was tried, in seconds.
double light_latency(const Standing& standing) {
    const auto lightest = std::ranges::find_if(
        standing.levels, [](const auto& entry) { return !entry.second.counted.empty(); });
    return mean_over(lightest->second.counted, [](const Step& step) {
        double sum_us = 0;
        double requests = 0;
        for (const auto& [us, count] : step.latencies) {
            sum_us += us * static_cast<double>(count);
            requests += static_cast<double>(count);
        }
        return sum_us / std::max(requests, 1.0) / 1e6;
    });
}

/// Whether the ceiling, with room to spare, missed about the same rate more than once.
bool ceiling_misses_too(const Run& run, Level own, Limits limits) {
    const ServerResult* ceiling = run.server(ceiling_name(run.conditions.protocol));
    if (ceiling == nullptr) return false;
    const Standing standing = standing_of(*ceiling->search, limits);
    const auto missed = standing.lowest_missed;
    const auto misses = std::ranges::count_if(ceiling->search->steps, [&](const Step& step) {
        return !holds(step, limits) && step.rate_per_second <= 2 * rate_at(own);
    });
    return missed && *missed <= own + levels_to_double / 2 && misses >= 2 &&
           ceiling->search->full_load.goodput_per_second > 2.5 * rate_at(*missed);
}

}  // namespace

std::optional<Capacity> out_of_cpu(const ServerResult& server, const CpuUse& used) {
    const FullLoad& full = server.search->full_load;
    const double own = server.busy_polls ? 0 : used.server.value_or(0) / full.server_cpus;
    if (used.generator_is_full && own < 0.97) return Capacity{Bottleneck::generator};
    if (own >= full_share) return Capacity{Bottleneck::server_cpu};
    if (!server.busy_polls && used.busiest_thread >= full_share) return Capacity{Bottleneck::one_reactor};

    double others = 0;
    std::pair<double, std::string> busiest;
    for (const auto& [name, cpus] : used.dependencies) {
        others += cpus;
        busiest = std::max(busiest, {cpus, name});
    }
    const Capacity dependency{Bottleneck::dependency, busiest.second};
    // One that sits at just one CPU has a single thread.
    if (std::abs(busiest.first - 1) < 0.05 ||
        (full.dependency_cpus > 0 && others >= full_share * full.dependency_cpus))
        return dependency;
    if (full.dependency_cpus > 0 || own + others / full.server_cpus < full_share) return std::nullopt;
    return busiest.first / full.server_cpus > own ? dependency : Capacity{Bottleneck::server_cpu};
}

Capacity what_gave_way(const Run& run, const ServerResult& server, const Standing& standing, Limits limits) {
    if (!standing.lowest_missed) return {};
    if (standing.missed_by_errors) return {Bottleneck::errors};
    // A server with no CPU to spare is slow to recover from any stall, so that is its own limit.
    const LevelRuns& missed = standing.levels.at(*standing.lowest_missed);
    if (const auto found = out_of_cpu(server, missed.counted.back()->cpus)) return *found;
    if (missed.by_host || ceiling_misses_too(run, *standing.lowest_missed, limits)) return {Bottleneck::host};

    // Otherwise it is the queue for what runs out at full load. Far below that, a queue breaks only a tight
    // limit: its tail falls as exp(-(1 - load) × time / work).
    const FullLoad& full = server.search->full_load;
    const double load = rate_at(*standing.lowest_missed) / full.goodput_per_second;
    const double work_us = 1e6 * full.server_cpus / full.goodput_per_second;
    const bool is_tight = std::ranges::any_of(limits, [&](const Limit& limit) {
        return limit.latency_us &&
               (1 - load) * *limit.latency_us / work_us < -1.5 * std::log(limit.allowed_share);
    });
    const bool queue_explains_it = load >= 0.4 || is_tight;
    if (const auto found = out_of_cpu(server, full.cpus)) {
        if (queue_explains_it) return *found;
    } else {
        // By Little's law. If a reply takes about as long with every connection in use, nothing queued in the
        // server.
        const double loaded_latency =
            run.conditions.connections * run.conditions.streams / full.goodput_per_second;
        if (queue_explains_it && standing.highest_held && light_latency(standing) > 0.7 * loaded_latency)
            return {Bottleneck::connections};
        if (!full.cpus.server || server.busy_polls) return {Bottleneck::unknown};
    }
    // A control has nothing to wait for.
    return {server.name == ceiling_name(run.conditions.protocol) ? Bottleneck::host : Bottleneck::waiting};
}

}  // namespace layerbench
