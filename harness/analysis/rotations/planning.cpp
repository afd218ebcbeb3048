#include "harness/analysis/rotations/planning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

/// Small volleys are the steadiest, down to about this size.
constexpr unsigned most_volley_connections = 16;

/// A server finds the cache full of the others' data. A shorter run would be charged too much for that.
constexpr Duration shortest_warm_run = 600us;

// For each server. Part of the noise lasts as long as the connections and the processes do, so it pays to
// renew both often.
constexpr Duration volleys_in_lap = 4ms;
constexpr Duration lone_requests_in_lap = 250us;
constexpr Duration least_warmup = 2ms;
constexpr unsigned most_laps = 64;  // Beyond this, what is left of the noise belongs to the processes.

/// With longer laps there is time for few rotations, so each needs enough of them for an interval of its own.
constexpr Duration long_lap = 50ms;
constexpr unsigned fewest_short_laps = 2;
constexpr unsigned fewest_long_laps = 4;

/// What it takes the harness to send a volley, wait for the server's sleep and read its clock.
constexpr Duration run_overhead = 70us;

/// Shorter slices misjudge the cache, since each server evicts the others' data.
constexpr Duration shortest_slice = 20ms;

unsigned times_in(Duration whole, Duration part, unsigned most = 1'000'000) {
    return static_cast<unsigned>(std::clamp<Duration::rep>(whole / std::max(part, 1ns), 1, most));
}

Duration longest(const std::vector<ServerFacts>& servers, Duration ServerFacts::*time) {
    return std::ranges::max(servers, {}, time).*time;
}

Duration time_of_volley(const ServerFacts& server, const RotationPlan& plan, const LoadFacts& load) {
    return std::max(server.lone_reply,
                    server.between_replies * plan.volley_connections * load.requests_at_once);
}

Duration time_of_run(const ServerFacts& server, const RotationPlan& plan, const LoadFacts& load) {
    return time_of_volley(server, plan, load) * plan.volleys_per_run + run_overhead;
}

bool can_run_together(const std::vector<ServerFacts>& servers) {
    std::vector<std::uint16_t> ports;
    for (const ServerFacts& server : servers)
        ports.insert(ports.end(), server.ports.begin(), server.ports.end());
    std::ranges::sort(ports);
    return std::ranges::count(servers, true, &ServerFacts::is_exclusive) < 2 &&
           std::ranges::adjacent_find(ports) == ports.end();
}

/// Most servers get as many runs, and so the very same requests. One that is far slower than the rest gets
/// fewer, or they would have next to none.
void fit_runs(RotationPlan& plan, const std::vector<ServerFacts>& servers, const LoadFacts& load) {
    std::vector<Duration> times;
    for (const ServerFacts& server : servers) {
        const unsigned volleys =
            times_in(std::max(server.shortest_run, shortest_warm_run), time_of_volley(server, plan, load));
        plan.volleys_per_run = std::max(plan.volleys_per_run, volleys);
    }
    times.reserve(servers.size());
    for (const ServerFacts& server : servers) times.push_back(time_of_run(server, plan, load));
    std::ranges::sort(times);
    plan.run_us = *in_us(times.back());
    const Duration each = std::max(volleys_in_lap, times.back() / 4);
    for (const ServerFacts& server : servers) {
        plan.runs[server.name] =
            times_in(4 * each, time_of_run(server, plan, load), times_in(each, times[times.size() / 2]));
    }
}

/// A batch is as large as a volley, unless that would be slow.
void fit_route_batches(RotationPlan& plan, const std::vector<ServerFacts>& servers) {
    for (std::size_t route = 0; route < servers.front().visit_times.size(); ++route) {
        std::optional<Duration> slowest;
        for (const ServerFacts& server : servers) slowest = std::max(slowest, server.visit_times.at(route));
        plan.route_batches.push_back(slowest ? times_in(volleys_in_lap, *slowest, plan.volley_connections)
                                             : 0);
    }
}

/// Connections and processes are kept for as long as they took to get ready.
void fit_laps(RotationPlan& plan, const std::vector<ServerFacts>& servers, const LoadFacts& load) {
    Duration starting{0};
    Duration connecting{0};
    for (const ServerFacts& server : servers) {
        starting += server.start_time + std::max(from_ms(plan.warmup_ms), server.warming_time);
        connecting += server.connect_time * plan.volley_connections +
                      (plan.primes ? time_of_volley(server, plan, load) : 0s);
    }
    const Duration lap = time_of_lap(plan, servers, load);
    plan.laps =
        std::max(lap < long_lap ? fewest_short_laps : fewest_long_laps, times_in(starting, lap, most_laps));
    // New connections would set a server that compiles itself compiling again.
    plan.laps_per_connection =
        plan.warmup_requests > 0 ? plan.laps : times_in(4 * connecting, lap, plan.laps);
}

/// The logarithm of what the servers cost together, or of one's cost against the first's.
std::vector<double> logs_in(const Stage& stage, std::size_t server) {
    std::vector<double> logs(stage.cpu_ns.front().size());
    for (std::size_t i = 0; i < logs.size(); ++i) {
        const double first = std::log(stage.cpu_ns.front()[i]);
        logs[i] = server == 0 ? first : std::log(stage.cpu_ns[server].at(i)) - first;
    }
    return logs;
}

}  // namespace

unsigned connections_for(unsigned served) {
    return std::bit_floor(std::max(served, 2U) - 1);
}

RotationPlan plan_rotations(const std::vector<ServerFacts>& servers, const LoadFacts& load) {
    const Duration reply = longest(servers, &ServerFacts::lone_reply);
    RotationPlan plan{.warmup_ms = in_ms(load.warmup.value_or(reply < shortest_slice ? least_warmup : 0s)),
                      .warmup_requests = load.warmup_requests,
                      .alone = !load.fit_together || !can_run_together(servers),
                      .polls = load.may_poll,
                      .primes = reply < good_time / 4,
                      .volley_connections = times_in(good_time / 4, reply,
                                                     std::min(most_volley_connections, load.connections))};
    fit_runs(plan, servers, load);
    const bool volley_is_lone = plan.volley_connections * load.requests_at_once == 1;
    plan.lone_requests = volley_is_lone ? 0 : times_in(lone_requests_in_lap, reply);
    fit_route_batches(plan, servers);
    fit_laps(plan, servers, load);

    // A slice must outlast its slow replies several times, or the load would not be steady.
    const Duration slice =
        std::clamp(5 * longest(servers, &ServerFacts::slow_reply), shortest_slice, good_time / 4);
    plan.slice_ms = in_ms(slice);
    const Duration connecting = longest(servers, &ServerFacts::connect_time) * load.connections +
                                (plan.primes ? longest(servers, &ServerFacts::slow_reply) : 0s);
    plan.slices_per_connection = times_in(20 * connecting, slice);
    if (load.rate)
        plan.rate_slice_ms = std::max(std::clamp(100e3 / *load.rate, 50.0, 500.0), 2e3 / *load.rate);
    return plan;
}

Duration time_of_lap(const RotationPlan& plan, const std::vector<ServerFacts>& servers,
                     const LoadFacts& load) {
    Duration time{0};
    for (const ServerFacts& server : servers) {
        time += time_of_run(server, plan, load) * plan.runs.at(server.name) +
                server.lone_reply * plan.lone_requests;
        for (std::size_t route = 0; route < plan.route_batches.size(); ++route)
            time += server.visit_times[route].value_or(0s) * (plan.route_batches[route] + 1);
    }
    return time;
}

// The host's speed can halve at any moment, so the first server's own cost must have been twice as high to
// count. The others are held against it, which is far finer.
std::size_t first_warm_stage(const std::vector<Stage>& stages) {
    std::size_t warm = 0;
    for (std::size_t server = 0; server < stages.back().cpu_ns.size(); ++server) {
        std::vector<double> levels;
        std::vector<double> errors;
        for (const Stage& stage : stages) {
            levels.push_back(median(logs_in(stage, server)));
            errors.push_back(plain_mean(logs_in(stage, server)).standard_error);
        }
        const double tolerance = server == 0 ? std::log(1.15) : std::max(0.02, 5 * median(errors));
        if (server == 0 && levels.front() - levels.back() < std::log(2)) continue;
        const auto is_warm = [&](double level) { return std::abs(level - levels.back()) <= tolerance; };
        warm = std::max<std::size_t>(warm, std::ranges::find_if(levels, is_warm) - levels.begin());
    }
    return warm;
}

}  // namespace layerbench
