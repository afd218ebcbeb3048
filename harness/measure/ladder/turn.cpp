#include "harness/measure/ladder/turn.hpp"

#include <algorithm>

#include "harness/analysis/latency.hpp"
#include "harness/measure/cpu_account.hpp"
#include "harness/system/stops.hpp"

namespace layerbench {
namespace {

void enter(const CpuAccount& account, const Subject& subject, Turn& turn) {
    turn.dependency_cpu_ns = account.dependency_ns;
    turn.steal_share = account.intrusion.steal_share;
    turn.throttled_share = std::max(turn.throttled_share, account.throttled_share);
    if (!subject.traits.cpu_unavailable.empty()) return;

    const Duration interrupts = account.server < least_work_to_tell ? 0s : account.server_interrupts;
    turn.server_cpu_ns = in_ns(account.server + interrupts);
    turn.other_cpu_share = account.intrusion.other_share;
    turn.worst_cpu = account.intrusion.worst;
    turn.thread_cpu_ns = account.thread_ns;
    if (interrupts == 0s) return;
    for (double& ns : turn.thread_cpu_ns) ns *= *turn.server_cpu_ns / in_ns(account.server);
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

/// Each route's requests and latency under the load of a whole mix.
std::vector<RouteReading> readings_under_load(const std::vector<loadgen::RouteTally>& routes) {
    std::vector<RouteReading> all;
    for (const loadgen::RouteTally& route : routes) {
        Readings& readings = all.emplace_back(RouteReading{route.requests}).readings;
        if (route.latency.count() > 0) readings[Metric::latency_p50_us] = *in_us(route.latency.quantile(0.5));
        if (route.latency.count() >= fewest_samples_for(0.99))
            readings[Metric::latency_p99_us] = *in_us(route.latency.quantile(0.99));
    }
    return all;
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

WatchedBurst watch_burst(Server& server, LoadSource& load, const loadgen::Burst& burst) {
    const ProbeTotals probes = read_all_probes(server);
    const StopWitness stops;
    const CpuAccountant accountant{{&server}};
    const auto processes = server.tree().processes();
    LoadReport report = load.run(burst);
    Turn turn = turn_of(report, burst, server.setup().expects_failures());
    if (server.setup().is_mix() && !report.routes.empty()) {
        turn.routes = readings_under_load(report.routes);
        turn.routes.resize(server.setup().scenario.mix_size());
    }
    const CpuAccount account = accountant.close(report.cpu_outside_harness);
    enter(account, server.subject(), turn);
    if (stops.saw_one() || stops.saw_a_gap()) turn.was_stopped = true;
    const Inside inside = inside_between(probes, read_all_probes(server));
    if (!inside.probes.empty() || inside.tracking || !inside.unavailable.empty()) turn.inside = inside;
    server.look_for_lost(processes);
    return {std::move(turn), std::move(report), account.intrusion.stolen};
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
    Turn turn;
    launcher.problems().without_stops([&] {
        const auto server = launcher.start(subject, {.reads_probe = true});
        const auto load = sources.open(*server, conditions);
        load->warm_up(warmup);
        turn = take_turn(
            *server, *load,
            offered_burst(launcher.setup().profile.load, from_seconds(conditions.duration_s), round));
        load->finish();
        server->check_alive();
        server->check_listeners();
    });
    return turn;
}

}  // namespace layerbench
