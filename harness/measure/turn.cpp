#include "harness/measure/turn.hpp"

#include <algorithm>

#include "harness/analysis/latency.hpp"
#include "harness/measure/route_meter.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

struct TurnReading {
    TreeUsage server;
    std::map<std::string, double> dependencies;
    Duration harness;
    HostLoad host;
};

TurnReading read_all(const Server& server) {
    return {server.tree().settle(50ms), server.dependencies().cpu_ns(), *read_clock(CLOCK_PROCESS_CPUTIME_ID),
            read_host_load(server.setup().cpus.all())};
}

/// `outside_harness` is the CPU time, in nanoseconds, of generators that were other processes on this host.
void account(const Server& server, const TurnReading& before, const TurnReading& after,
             double outside_harness, Turn& turn) {
    const double server_cpu = in_ns(after.server.cpu - before.server.cpu);
    double ours = server_cpu + outside_harness + in_ns(after.harness - before.harness);
    for (const auto& [name, cpu] : after.dependencies) {
        ours += turn.dependency_cpu_ns[name] = cpu - before.dependencies.at(name);
    }
    const double wall = in_ns(after.host.at - before.host.at);
    const std::size_t cpus = server.setup().cpus.all().size();
    turn.steal_share = in_ns(after.host.steal - before.host.steal) / wall / static_cast<double>(cpus);
    turn.throttled_share =
        std::max(turn.throttled_share, in_ns(after.host.throttled - before.host.throttled) / wall);
    if (!server.subject().traits.cpu_unavailable.empty()) return;

    turn.server_cpu_ns = server_cpu;
    turn.other_cpu_share = other_cpu_share(before.host, after.host, ours, cpus);
    for (const auto& [thread, cpu] : after.server.thread_cpu) {
        const auto earlier = before.server.thread_cpu.find(thread);
        const Duration used = cpu - (earlier == before.server.thread_cpu.end() ? 0s : earlier->second);
        if (used > 0s) turn.thread_cpu_ns.push_back(in_ns(used));
    }
}

/// What the server and its dependencies say of themselves now.
ProbeTotals read_all_probes(Server& server) {
    ProbeTotals all = server.read_probes();
    server.dependencies().read_probes(all);
    for (auto& [socket, reading] : all.probes)
        reading.snapshot = redacted(std::move(reading.snapshot), server.secrets());
    return all;
}

std::map<Metric, Interval> intervals_in(const loadgen::Histogram& latency) {
    std::map<Metric, Interval> intervals;
    if (latency.count() == 0) return intervals;
    for (const Metric metric : {Metric::latency_p50_us, Metric::latency_p99_us, Metric::latency_p999_us}) {
        const Interval shares = percentile_bounds(metric->percentile, latency.count());
        intervals[metric] = {*in_us(latency.quantile(shares.low)), *in_us(latency.quantile(shares.high))};
    }
    return intervals;
}

}  // namespace

Turn turn_of(const LoadReport& report, const loadgen::Burst& burst, bool expects_failures) {
    // At a fixed rate the last reply comes up to one interval before the time is up.
    const double wall_ns = in_ns(burst.rate ? std::max(report.elapsed, burst.time) : report.elapsed);
    const auto percentile = [&](Metric metric, std::optional<Duration> by_wrk) {
        return in_us(by_wrk ? by_wrk : report.latency.quantile(metric->percentile));
    };
    return {.requests = report.requests,
            .failures = expects_failures ? std::optional{report.failures} : std::nullopt,
            .wall_ns = wall_ns,
            .generator_cpu_ns = in_ns(report.cpu),
            .latency_p50_us = percentile(Metric::latency_p50_us, report.p50),
            .latency_p99_us = percentile(Metric::latency_p99_us, report.p99),
            .latency_unavailable = report.latency_unavailable,
            .errors = report.errors,
            .client_bound = report.client_bound && !burst.rate,
            .throttled_share = in_ns(report.throttled) / wall_ns,
            .generators = report.generators,
            .latency_p999_us = percentile(Metric::latency_p999_us, report.p999),
            .latency_intervals = intervals_in(report.latency),
            .generator_late_p99_us = in_us(report.lateness.quantile(0.99))};
}

double other_cpu_share(const HostLoad& before, const HostLoad& after, double ours_ns, std::size_t cpus) {
    const double capacity = in_ns((after.at - before.at) * cpus);
    // Each CPU's idle time comes in ticks of 10 ms, so that much may be rounding.
    const Duration accounted = (after.idle - before.idle) + (after.steal - before.steal) + 10ms * cpus;
    return std::max(0.0, capacity - in_ns(accounted) - ours_ns) / capacity;
}

WatchedBurst watch_burst(Server& server, LoadSource& load, const loadgen::Burst& burst) {
    const ProbeTotals probes = read_all_probes(server);
    const unsigned stops = times_continued();
    const TurnReading before = read_all(server);
    const auto processes = server.tree().processes();
    LoadReport report = load.run(burst);
    Turn turn = turn_of(report, burst, server.setup().expects_failures());
    if (server.setup().is_mix() && !report.routes.empty()) {
        turn.routes = readings_under_load(report.routes);
        turn.routes.resize(server.setup().scenario.mix_size());
    }
    account(server, before, read_all(server), in_ns(report.cpu_outside_harness), turn);
    if (times_continued() != stops) turn.was_stopped = true;
    const Inside inside = inside_between(probes, read_all_probes(server));
    if (!inside.probes.empty() || inside.tracking || !inside.unavailable.empty()) turn.inside = inside;
    server.look_for_lost(processes);
    return {std::move(turn), std::move(report)};
}

Turn take_turn(Server& server, LoadSource& load, const loadgen::Burst& burst) {
    const WatchedBurst seen = watch_burst(server, load, burst);
    if (burst.rate && seen.report.fell_behind) {
        server.note(ProblemCode::fell_behind,
                    "The load fell behind its fixed rate; latency counts from when each request was due, and "
                    "for those never sent it is only the wait so far. Lower "
                    "the rate; or, if the server has CPU to spare, raise --connections.");
    }
    return seen.turn;
}

Turn take_fresh_turn(Launcher& launcher, LoadSources& sources, const Subject& subject,
                     const Conditions& conditions, Duration warmup, unsigned round) {
    const auto server = launcher.start(subject, {.reads_probe = true});
    const auto load = sources.open(*server, conditions);
    load->warm_up(warmup);
    Turn turn =
        take_turn(*server, *load,
                  offered_burst(launcher.setup().profile.load, from_seconds(conditions.duration_s), round));
    load->finish();
    server->check_alive();
    server->check_listeners();
    return turn;
}

}  // namespace layerbench
