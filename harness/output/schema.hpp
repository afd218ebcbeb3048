#pragma once

#include <boost/describe/class.hpp>

#include "harness/model/result.hpp"

// The members that a result file holds, in order. One that is not listed is not saved.
namespace layerbench {

/// A contrast as files hold it, with its parts side by side.
struct SavedContrast {
    std::optional<double> ratio, low, high;
    std::optional<double> median, min, max;
    std::optional<double> difference, difference_low, difference_high, drift, least_seen;
    std::optional<std::size_t> rotations;
    std::optional<double> margin;
    std::optional<Verdict> verdict, ignored_verdict;
    std::optional<Method> method;
    bool client_bound = false;
    std::string unavailable;
    RetiredKeys retired;

    static SavedContrast of(const Contrast& contrast);
    [[nodiscard]] Contrast restored() const;
};

BOOST_DESCRIBE_STRUCT(Window, (), (seconds, counts, requests, routes))
BOOST_DESCRIBE_STRUCT(Spell, (), (requests, seconds, readings))
BOOST_DESCRIBE_STRUCT(Excess, (), (count, occasions))
BOOST_DESCRIBE_STRUCT(Source, (), (name, site, bytes_each, floor, thirds, excess, cycle_mean, unprompted))
BOOST_DESCRIBE_STRUCT(CountSamples, (),
                      (requests, windows, idle, slow, spells, sources, loaded, caveat, unavailable, route,
                       share, routes))
BOOST_DESCRIBE_STRUCT(CheckSeries, (),
                      (values, earlier, resolution, alone, is_lower_bound, failure, unavailable))
BOOST_DESCRIBE_STRUCT(TlsFacts, (), (version, cipher, group, key, alpn, records_per_reply, resumes))
BOOST_DESCRIBE_STRUCT(Age, (), (requests, seconds))
BOOST_DESCRIBE_STRUCT(SampledFunction, (), (bucket, name, module, samples, rounds))
BOOST_DESCRIBE_STRUCT(Caller, (), (function, location, share))
BOOST_DESCRIBE_STRUCT(OwnLine, (), (location, via, per_request, callers, one_in))
BOOST_DESCRIBE_STRUCT(OwnCost, (), (function, kind, per_request, rounds, samples, lines, deviation))
BOOST_DESCRIBE_STRUCT(OwnCosts, (), (functions, total_per_request, unavailable))
BOOST_DESCRIBE_STRUCT(FlameNode, (), (depth, name, ns_per_request, own))
BOOST_DESCRIBE_STRUCT(CostChange, (), (function, kind, base, head, line))
BOOST_DESCRIBE_STRUCT(Why, (), (cause, basis, changes, unavailable, uncounted, total_change))
BOOST_DESCRIBE_STRUCT(CpuSamples, (),
                      (event, sees_kernel, requests, functions, advice, unavailable, kernel_shares, flame))
BOOST_DESCRIBE_STRUCT(Budget, (), (form, amount, tolerance, ceiling))
BOOST_DESCRIBE_STRUCT(LayerBudgets, (), (metrics, parts, sites))
BOOST_DESCRIBE_STRUCT(Limit, (), (allowed_share, latency_us))
BOOST_DESCRIBE_STRUCT(LatencyCount, (), (us, count))
BOOST_DESCRIBE_STRUCT(CpuUse, (), (server, busiest_thread, dependencies, generator_is_full))
BOOST_DESCRIBE_STRUCT(Step, (),
                      (round, rate_per_second, seconds, beyond, backlog_share, stalled, contaminated,
                       failed_share, cpus, latencies))
BOOST_DESCRIBE_STRUCT(FullLoad, (), (goodput_per_second, cpus, server_cpus, dependency_cpus))
BOOST_DESCRIBE_STRUCT(Search, (), (full_load, repeats, steps, unbroken))
BOOST_DESCRIBE_STRUCT(Percentile, (), (share, us))
BOOST_DESCRIBE_STRUCT(CurvePoint, (),
                      (rate_per_second, runs, held, dropped, holds, falls_behind, percentiles, failed_share,
                       cpu_busy_share))
BOOST_DESCRIBE_STRUCT(Capacity, (), (gave_way, dependency, at_least, curve, unbroken_s))
BOOST_DESCRIBE_STRUCT(Acceptance, (), (metric, amount, is_share, commit, text))
BOOST_DESCRIBE_STRUCT(CommitRange, (), (from, to, commits, metrics))
BOOST_DESCRIBE_STRUCT(CommitLevel, (), (commit, place, cpu_ratio))
BOOST_DESCRIBE_STRUCT(SkippedCommit, (), (commit, subject, reason))
BOOST_DESCRIBE_STRUCT(History, (),
                      (old_commit, new_commit, commits, builds, building_s, levels, drift, drift_stretches,
                       longest_unsplit, skipped, unconfirmed, looks))
BOOST_DESCRIBE_STRUCT(Change, (),
                      (commit, subject, base, place, merge, suspects, syscalls, verdict, decided_by,
                       decided_by_request, metrics, requests, changed_sites, leak_sites, why))
BOOST_DESCRIBE_STRUCT(Rule, (),
                      (question, cpu_margin, decide_by, comparisons, budgets, toolchain_change, cpu_change,
                       seed, checks, ignored, with_dependencies, routes, limits, capacity_margin,
                       meant_to_help, least_age_s, layouts, accepted))
BOOST_DESCRIBE_STRUCT(Layer, (), (name, cpu_ns, low_ns, high_ns, resolved, parts, metrics, why))
BOOST_DESCRIBE_STRUCT(Placing, (), (name, place, ratio, low, high, settled, wins_in, loses_in))
BOOST_DESCRIBE_STRUCT(Final, (), (winner, runner_up, first_rotation))
BOOST_DESCRIBE_STRUCT(Setting, (), (name, value))
BOOST_DESCRIBE_STRUCT(ProbeReading, (), (dependency, snapshot))
BOOST_DESCRIBE_STRUCT(Waits, (), (count, total_ns, longest_ns))
BOOST_DESCRIBE_STRUCT(ReactorLoad, (), (name, requests, cpu_ns))
BOOST_DESCRIBE_STRUCT(Tracking, (), (stalls, lock_waits, reactors, dropped_events))
BOOST_DESCRIBE_STRUCT(Inside, (), (probes, tracking, unavailable))
BOOST_DESCRIBE_STRUCT(Moment, (), (at_ms, operations, troubled))
BOOST_DESCRIBE_STRUCT(Recovery, (), (fault_at_ms, timeline))
BOOST_DESCRIBE_STRUCT(HotFunction, (), (name, module, samples, ns_per_request))
BOOST_DESCRIBE_STRUCT(Bucket, (), (name, samples, ns_per_request, rounds, advice, functions))
BOOST_DESCRIBE_STRUCT(Hotspots, (), (event, requests, kernel, buckets, unavailable))
BOOST_DESCRIBE_STRUCT(BucketChange, (), (name, ns_per_request, low, high))
BOOST_DESCRIBE_STRUCT(GeneratorShare, (), (via, requests, wall_ns, cpu_ns))
BOOST_DESCRIBE_STRUCT(Problem, (), (code, profile, point, server, message, output))
BOOST_DESCRIBE_STRUCT(TurnErrors, (), (connect, read, write, status, timeout))
BOOST_DESCRIBE_STRUCT(RouteReading, (), (requests, readings))
BOOST_DESCRIBE_STRUCT(Interval, (), (low, high))
BOOST_DESCRIBE_STRUCT(WorstCpu, (), (other_share, steal_share, sibling_share))
BOOST_DESCRIBE_STRUCT(Turn, (),
                      (round, requests, failures, wall_ns, server_cpu_ns, generator_cpu_ns, dependency_cpu_ns,
                       thread_cpu_ns, latency_p50_us, latency_p99_us, latency_unavailable, errors,
                       client_bound, other_cpu_share, steal_share, throttled_share, contaminated, generators,
                       inside, readings, routes, latency_p999_us, latency_intervals, generator_late_p99_us,
                       was_stopped, worst_cpu))
BOOST_DESCRIBE_STRUCT(FailureCount, (), (requests, failed))
BOOST_DESCRIBE_STRUCT(Shortfalls, (), (failed, dropped, changed, change))
BOOST_DESCRIBE_STRUCT(RotationSamples, (),
                      (readings, routes, shortfalls, slices, client_bound_slices, slices_behind,
                       loaded_requests, dependency_cpu_ns, layout, place))
BOOST_DESCRIBE_STRUCT(RotationPlan, (),
                      (warmup_ms, warmup_requests, alone, polls, primes, laps, laps_per_connection,
                       volley_connections, volleys_per_run, run_us, runs, lone_requests, route_batches,
                       slice_ms, slices_per_connection, rate_slice_ms))
BOOST_DESCRIBE_STRUCT(Site, (),
                      (location, function, via, allocations_per_request, bytes_per_request, called_from))
BOOST_DESCRIBE_STRUCT(Figure, (),
                      (value, min, max, method, steady, background, at_least, at_most, unavailable, low, high,
                       latency_kind))
BOOST_DESCRIBE_STRUCT(SavedContrast, (),
                      (ratio, low, high, rotations, median, min, max, difference, difference_low,
                       difference_high, margin, verdict, method, client_bound, unavailable, drift, least_seen,
                       ignored_verdict))
BOOST_DESCRIBE_STRUCT(RouteResult, (), (name, share, metrics, syscalls, sites))
BOOST_DESCRIBE_STRUCT(RouteComparison, (), (name, metrics, changed_sites))
BOOST_DESCRIBE_STRUCT(ServerResult, (),
                      (name, command, revision, metrics, requests, valid_rounds, attempted_rounds, threads,
                       requests_per_connection, cpu_busy_share, generator_busy_share,
                       dependency_cpu_ns_per_request, syscalls, sites, failed_share, peak_memory_bytes,
                       memory_growth_bytes, inside, hotspots, recoveries, turns, busy_polls, cpu_unavailable,
                       counts, recounts, cpu_samples, checked, age, leak_sites, tls, capacity, search,
                       own_costs, costs_below, kernel_work, program_hash, rotations))
BOOST_DESCRIBE_STRUCT(Comparison, (),
                      (base, head, metrics, verdict, decided_by, decided_by_request, requests,
                       more_seconds_needed, changed_sites, bucket_changes, rotations, could_be_far_worse,
                       accepted, why))
BOOST_DESCRIBE_STRUCT(MixedRequest, (), (name, method, path, share))
BOOST_DESCRIBE_STRUCT(Conditions, (),
                      (method, path, headers, body_bytes, body_hash, connections, pipeline, threads,
                       load_threads, duration_s, repeats, rate_per_second, generator, server_cpus, load_cpus,
                       load_via, requests_per_connection, requests, traffic_hash, protocol, streams, tls,
                       unix_socket, arrivals, server_was_found, connections_asked, own_rungs, ceiling))
BOOST_DESCRIBE_STRUCT(GrownPart, (), (name, budget, value))
BOOST_DESCRIBE_STRUCT(BudgetCheck, (),
                      (layer, request, metric, budget, status, limit, value, low, high, reason, sites, grown,
                       step_budget, step))
BOOST_DESCRIBE_STRUCT(Run, (),
                      (profile, point, conditions, rule, plan, seconds_in_laps, interrupt_ns_per_request,
                       layers, ranking, final, servers, comparisons, checks))
BOOST_DESCRIBE_STRUCT(Host, (), (cpu, cpus, kernel, system, libc))
BOOST_DESCRIBE_STRUCT(Toolchain, (), (layerbench, commit, compiler, flags, boost))
BOOST_DESCRIBE_STRUCT(Calibration, (),
                      (simulated_comparisons, pair_deviation, false_verdict_share, same_share,
                       seconds_to_same, planted_ratio, planted_found_share, resolves_by_default,
                       resolves_with_care))
BOOST_DESCRIBE_STRUCT(Finding, (), (topic, found, remedy))
BOOST_DESCRIBE_STRUCT(Result, (),
                      (format, command, valid, verdict, strict, problems, started_at, elapsed_s, seed,
                       harness_peak_bytes, host, toolchain, calibration, findings, changes, history, runs))

}  // namespace layerbench
