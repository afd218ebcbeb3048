// What threads do to each other once they run at the same time.

#include <algorithm>
#include <array>
#include <deque>

#include "harness/load/builtin_load.hpp"
#include "harness/measure/checks/check_steps.hpp"

namespace layerbench {
namespace {

/// Where others take more of the CPUs, the threads seldom run at the same time.
constexpr double most_taken_by_others = 0.25;

/// The kernel deals connections to threads by chance, so they are opened again, unless that is dear.
constexpr Duration cheap_reconnection = 20ms;

struct ScaledServer {
    std::optional<BuiltinLoad> load;
    CheckSeries rate;
    CheckSeries cpu_ns;
    std::size_t client_bound_slices = 0;
};

/// A generator that shares the server's CPUs limits it long before it is saturated itself.
bool was_client_bound(const loadgen::Tally& tally, const Setup& setup, const Placement& cpus) {
    return cpus.overlaps() ? tally.cpu > tally.elapsed * 2 / 3
                           : is_saturated(tally.cpu, tally.elapsed, setup.load_threads, cpus.load.size());
}

}  // namespace

void run_on_several_cpus(CheckedServers& servers, const StepPlan& plan) {
    const Setup& setup = servers.front().server->setup();
    const Placement cpus{setup.wide_cpus(), setup.cpus.load};
    const auto own_cpu = [&] {
        Duration sum = *read_clock(CLOCK_PROCESS_CPUTIME_ID);
        for (const CheckedServer& each : servers) {
            sum += each.server->tree().usage().cpu;
            for (const auto& [name, ns] : each.server->dependencies().cpu_ns()) sum += from_seconds(ns / 1e9);
        }
        return sum;
    };
    const Duration slice = std::max<Duration>(30ms, 4 * plan.loaded_latency);
    const std::size_t rounds = slice > 100ms ? 3 : plan.confirms ? 15 : 9;
    std::deque<ScaledServer> all(servers.size());
    const Duration own_before = own_cpu();
    const HostLoad before = read_host_load();
    for (std::size_t round = 0; round <= rounds; ++round) {
        in_turn(servers, round, [&](std::size_t place) {
            const CheckedServer& each = servers[place];
            ScaledServer& own = all[place];
            if (!own.load || each.server->subject().traits.login_time < cheap_reconnection)
                own.load.emplace(*each.server).tally({.volleys = 1});
            const double at_start = each.cpu_ns();
            const loadgen::Tally tally = own.load->tally({.time = slice});
            if (round == 0) return;
            own.client_bound_slices += was_client_bound(tally, setup, cpus) ? 1 : 0;
            own.rate.values.push_back(tally.steady_rate);
            own.cpu_ns.values.push_back((each.cpu_ns() - at_start) / static_cast<double>(tally.requests));
        });
    }
    const std::array ours{OwnWork{cpus.all(), own_cpu() - own_before}};
    const Intrusion others = intrusion_between(before, read_host_load(), cpus, {}, ours);
    const char* doubt = plan.by_turns ? "the sides ran by turns, so only a halving of req/s shows"
                        : others.other_share + others.steal_share > most_taken_by_others
                            ? "other processes took much of the CPUs, so contention may not show"
                            : nullptr;
    for (std::size_t place = 0; place < servers.size(); ++place) {
        if (doubt != nullptr) all[place].cpu_ns = {.unavailable = doubt};
        if (2 * all[place].client_bound_slices > rounds) all[place].rate.is_lower_bound = true;
        servers[place].series[Metric::scaled_requests_per_second] = all[place].rate;
        servers[place].series[Metric::scaled_cpu_ns_per_request] = all[place].cpu_ns;
    }
}

}  // namespace layerbench
