#include "harness/measure/rotations/volleys.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "harness/analysis/statistics.hpp"
#include "harness/system/ticks.hpp"

namespace layerbench {
namespace {

constexpr Duration warming_portion = 20ms;

/// What one server did in a lap, for the whole load or for one route.
struct LapTotals {
    double requests = 0;
    double cpu_ns = 0;
    std::optional<double> dependency_cpu_ns;
    std::vector<double> lone_us;
    double replies = 0;
    double bytes = 0;

    void add(const Spent& spent) {
        replies += static_cast<double>(spent.report.requests);
        bytes += static_cast<double>(spent.report.bytes);
        if (!spent.cpu_ns) return;
        requests += static_cast<double>(spent.report.requests);
        cpu_ns += *spent.cpu_ns;
        for (const auto& [name, ns] : spent.dependency_cpu_ns)
            dependency_cpu_ns = dependency_cpu_ns.value_or(0) + ns;
    }

    void add_lone(const LoadReport& report) {
        if (const auto latency = in_us(report.latency.quantile(0.5))) lone_us.push_back(*latency);
    }

    [[nodiscard]] std::optional<double> reading(Metric metric) const {
        if (metric == Metric::unloaded_latency_p50_us)
            return lone_us.empty() ? std::nullopt : std::optional{median(lone_us)};
        if (metric == Metric::bytes_per_reply)
            return replies > 0 ? std::optional{bytes / replies} : std::nullopt;
        const auto others_ns = metric == Metric::total_cpu_ns_per_request ? dependency_cpu_ns : 0;
        return requests > 0 && others_ns ? std::optional{(cpu_ns + *others_ns) / requests} : std::nullopt;
    }
};

void keep_lap(RotatedServers& servers, const std::vector<LapTotals>& totals,
              std::optional<std::size_t> route) {
    for (const Metric metric : {Metric::cpu_ns_per_request, Metric::total_cpu_ns_per_request,
                                Metric::unloaded_latency_p50_us, Metric::bytes_per_reply}) {
        if (route && metric->is_optional) continue;
        std::vector<std::optional<double>> readings(totals.size());
        std::ranges::transform(totals, readings.begin(),
                               [&](const LapTotals& own) { return own.reading(metric); });
        add_readings(servers, metric, readings, route);
    }
}

/// A server's CPU time cannot be divided among the routes of a mix, so each is sent alone: a batch of visits
/// from this entry, step by step, and then a single one for its latency.
void take_route(RotatedServers& servers, const RotationPlan& plan, unsigned entry, std::uint64_t seed) {
    unsigned end = entry + 1;
    while (end < plan.route_batches.size() && plan.route_batches[end] == 0) ++end;
    std::vector totals(end - entry, std::vector<LapTotals>(servers.size()));
    for (std::size_t place = 0; place < servers.size(); ++place) {
        // A visit that a burst leaves unfinished goes on in the next, unless it met an expected failure.
        loadgen::Burst batch{
            .requests = plan.route_batches[entry], .entry = entry, .seed = seed, .spin = plan.polls};
        for (unsigned step = 0; step < totals.size() && batch.requests > 0; ++step) {
            const Spent spent = servers[place].measure(batch);
            totals[step][place].add(spent);
            batch.requests = spent.report.requests - spent.report.failures;
            batch.seed.reset();
        }
        for (auto& step : totals) {
            const LoadReport report = servers[place].run({.requests = 1, .entry = entry, .spin = plan.polls});
            step[place].add_lone(report);
            if (report.failures > 0) break;
        }
    }
    for (unsigned step = 0; step < totals.size(); ++step) keep_lap(servers, totals[step], entry + step);
}

}  // namespace

// In turn, so that the servers are equally old and equally rested afterwards. A timer that one meets in its
// warm-up would otherwise fall in the other's laps.
void warm_up(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed) {
    for (RotatedServer& server : servers) server.connect(plan.volley_connections, plan);
    std::vector<Duration> left(servers.size(), from_ms(plan.warmup_ms));
    for (bool is_warm = false; !is_warm; ++seed) {
        is_warm = true;
        for (std::size_t place = 0; place < servers.size(); ++place) {
            RotatedServer& server = servers[place];
            loadgen::Burst burst{
                .time = warming_portion, .whole_visits = true, .seed = seed, .spin = plan.polls};
            if (left[place] > 0s) {
                burst.time = std::min(left[place], warming_portion);
            } else if (server.requests() < plan.warmup_requests) {
                burst.requests = plan.warmup_requests - server.requests();
            } else {
                continue;
            }
            left[place] -= std::max(server.run(burst).elapsed, burst.time);
            is_warm = false;
        }
    }
}

void take_lap(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed) {
    std::vector<LapTotals> totals(servers.size());
    unsigned most_runs = 0;
    for (const auto& [name, runs] : plan.runs) most_runs = std::max(most_runs, runs);
    std::vector<std::size_t> order(servers.size());
    std::iota(order.begin(), order.end(), 0);
    std::minstd_rand random{static_cast<std::minstd_rand::result_type>(seed)};
    for (unsigned run = 0; run < most_runs; ++run) {
        // A server's cost depends a little on which ran before it. None may follow itself, and stay warm.
        std::shuffle(order.begin(), order.end() - 1, random);
        std::shuffle(order.begin() + 1, order.end(), random);
        for (const std::size_t place : order) {
            if (run >= plan.runs.at(servers[place].server().subject().name)) continue;
            if (plan.polls) avoid_tick(from_ms(plan.run_us / 1e3));
            const Spent spent = servers[place].measure({.volleys = plan.volleys_per_run,
                                                        .whole_visits = true,
                                                        .seed = run == 0 ? std::optional{seed} : std::nullopt,
                                                        .spin = plan.polls});
            totals[place].add(spent);
            if (plan.lone_requests == 0) totals[place].add_lone(spent.report);
        }
    }
    for (std::size_t place = 0; place < servers.size(); ++place) {
        for (unsigned i = 0; i < plan.lone_requests; ++i)
            totals[place].add_lone(
                servers[place].run({.requests = 1, .whole_visits = true, .spin = plan.polls}));
    }
    keep_lap(servers, totals, std::nullopt);
    for (unsigned entry = 0; entry < plan.route_batches.size(); ++entry) {
        if (plan.route_batches[entry] > 0) take_route(servers, plan, entry, loadgen::seed_for(seed, entry));
    }
}

}  // namespace layerbench
