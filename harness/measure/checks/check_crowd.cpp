// What an idle connection costs to hold, and to have beside those that work.

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "harness/measure/checks/extra_load.hpp"
#include "harness/system/host.hpp"

namespace layerbench {
namespace {

constexpr std::size_t crowd_rounds = 12;
constexpr unsigned idle_connections = 1000;
constexpr unsigned idle_batch = 50;
constexpr unsigned fewest_idle_connections = 100;

/// Connections that have each had one request, and then sit idle.
struct Crowd {
    std::deque<ExtraLoad> batches;
    unsigned open = 0;
    CheckSeries bytes_each;

    /// Stops short of `wanted` where the server refuses more, or closes old ones to make room, or is slow to
    /// take them.
    void gather(const CheckedServer& server, unsigned wanted) {
        // The first ones may fit into memory that the server had to spare.
        unsigned open_at_mark = 0;
        double bytes_at_mark = 0;
        const double bytes_at_start = server.footprint().resident_bytes;
        const auto deadline = Clock::now() + 1500ms;
        while (open < wanted) {
            ExtraLoad& batch = batches.emplace_back(server, idle_batch, 0);
            batch.run({.volleys = 1});
            const unsigned before = std::exchange(open, 0);
            for (ExtraLoad& each : batches) open += each.still_open();
            if (open < before + idle_batch) break;
            const double bytes = server.footprint().resident_bytes;
            if (open_at_mark == 0 || open <= fewest_idle_connections) {
                open_at_mark = open;
                bytes_at_mark = bytes;
            } else {
                bytes_each.values = {(bytes - bytes_at_mark) / (open - open_at_mark)};
                if (bytes > bytes_at_start + most_growth_bytes || Clock::now() > deadline) break;
            }
        }
        if (!bytes_each.values.empty()) return;
        bytes_each.unavailable = fmt::format("it did not hold {} idle connections, opened {} at a time",
                                             idle_batch * batches.size(), idle_batch);
    }
};

/// As many as this process has descriptors for, beside the connections that work and their meters.
unsigned affordable_crowd(std::size_t servers, bool brief) {
    constexpr std::uint64_t working = 150;
    const std::uint64_t spare = std::max(affordable_connections(servers), working) - working;
    return static_cast<unsigned>(std::min<std::uint64_t>(brief ? 400 : idle_connections, spare));
}

}  // namespace

void crowd(CheckedServers& servers, const StepPlan& plan) {
    std::deque<ExtraLoad> loads;
    for (CheckedServer& each : servers) loads.emplace_back(each, each.safe_connections(64), 0);
    const auto time_requests = [&] {
        std::vector<std::vector<double>> cpu_ns(servers.size());
        if (plan.brief) return cpu_ns;
        for (ExtraLoad& load : loads) load.run(plan.volleys_for(4ms));
        for (std::size_t round = 0; round < crowd_rounds; ++round) {
            for (auto& own : cpu_ns) own.push_back(0);
            for (std::size_t portion = 0; portion < (plan.loaded_latency < 4ms ? 4U : 1U); ++portion) {
                in_turn(servers, round + portion, [&](std::size_t place) {
                    const double mean = loads[place].cpu_ns_per_request(plan.volleys_for(3ms));
                    cpu_ns[place].back() += (mean - cpu_ns[place].back()) / static_cast<double>(portion + 1);
                });
            }
        }
        return cpu_ns;
    };
    const auto before = time_requests();
    const unsigned wanted = affordable_crowd(servers.size(), plan.brief);
    std::deque<Crowd> crowds(servers.size());
    in_turn(servers, 0, [&](std::size_t place) {
        if (servers[place].keeps_connections()) crowds[place].gather(servers[place], wanted);
    });
    const auto after = time_requests();
    const unsigned fewest = std::ranges::min_element(crowds, {}, &Crowd::open)->open;
    const unsigned most = std::ranges::max_element(crowds, {}, &Crowd::open)->open;
    const bool are_alike = fewest >= fewest_idle_connections && fewest >= most * 3 / 4;

    in_turn(servers, 0, [&](std::size_t place) {
        CheckedServer& each = servers[place];
        if (!each.keeps_connections())
            return each.mark_unavailable(CheckStep::crowd, "it keeps no connection open");
        if (wanted < 2 * fewest_idle_connections)
            return each.mark_unavailable(CheckStep::crowd, "too few files may be open: raise ulimit -n");
        const unsigned tried = idle_batch * static_cast<unsigned>(crowds[place].batches.size());
        const double refused = crowds[place].open < tried ? wanted - std::min(wanted, crowds[place].open) : 0;
        each.series[Metric::idle_connections_refused] = {{refused}};
        each.series[Metric::resident_bytes_per_connection] = crowds[place].bytes_each;
        CheckSeries& cpu = each.series[Metric::crowded_cpu_ns_per_request];
        if (!loads[place].failure().empty()) {
            cpu = {.unavailable = "it " + loads[place].failure()};
        } else if (!are_alike) {
            cpu = {.unavailable = fmt::format("a side held only {} idle connections", fewest)};
        } else {
            cpu = {after[place], {before[place]}};
        }
    });
}

}  // namespace layerbench
