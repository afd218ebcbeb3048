#include "harness/trial/turn.hpp"

#include <fmt/format.h>

#include "harness/errors.hpp"
#include "harness/remote/generators.hpp"
#include "harness/system/host_load.hpp"
#include "harness/system/installation.hpp"
#include "harness/trial/server.hpp"
#include "harness/trial/wrk_turn.hpp"

namespace layerbench {
namespace {

/// What rules wrk out before anything is known of the server.
std::string beyond_wrk(const Profile& profile) {
    if (profile.request.method == "HEAD") return "wrk waits for a body after HEAD";
    if (!profile.expect.failures.empty()) return "wrk cannot tell expected failures from others";
    if (!profile.load.via.empty()) return "wrk gives no histogram to merge with those of other machines";
    if (profile.load.rate) return "wrk cannot hold a fixed rate";
    if (profile.load.duration % 1s != 0s) return "wrk runs only for whole seconds";
    return {};
}

/// wrk drops the requests in flight when its time is up, which biases every figure of slow replies.
bool too_slow_for_wrk(const Traits& traits, Duration turn) {
    return traits.loaded_latency > turn / 100 || traits.slowest_reply > turn / 2;
}

struct Reading {
    TreeUsage server;
    std::map<std::string, double> dependencies;
    Duration harness;
    HostLoad host;
};

Reading read_all(const Server& server) {
    return {server.tree().settle(50ms), server.bench.dependency_cpu_ns(),
            *read_clock(CLOCK_PROCESS_CPUTIME_ID), read_host_load(server.bench.cpus.all())};
}

/// `outside_harness` is the CPU time of a generator that was a process of its own.
void account(const Server& server, const Reading& before, const Reading& after, double outside_harness,
             Turn& turn) {
    const double server_cpu = in_ns(after.server.cpu - before.server.cpu);
    double ours = server_cpu + outside_harness + in_ns(after.harness - before.harness);
    for (const auto& [name, cpu] : after.dependencies) {
        ours += turn.dependency_cpu_ns[name] = cpu - before.dependencies.at(name);
    }
    const double wall = in_ns(after.host.at - before.host.at);
    const double capacity = wall * static_cast<double>(server.bench.cpus.all().size());
    const double steal = in_ns(after.host.steal - before.host.steal);
    turn.steal_share = steal / capacity;
    turn.throttled_share =
        std::max(turn.throttled_share, in_ns(after.host.throttled - before.host.throttled) / wall);
    if (!server.subject.traits.cpu_unavailable.empty()) return;

    turn.server_cpu_ns = server_cpu;
    // Each CPU's idle time comes in ticks of 10 ms, so that much may be rounding.
    const double rounding = capacity / wall * in_ns(10ms);
    turn.other_cpu_share =
        std::max(0.0, capacity - in_ns(after.host.idle - before.host.idle) - steal - ours - rounding) /
        capacity;
    for (const auto& [thread, cpu] : after.server.thread_cpu) {
        const auto earlier = before.server.thread_cpu.find(thread);
        const Duration used = cpu - (earlier == before.server.thread_cpu.end() ? 0s : earlier->second);
        if (used > 0s) turn.thread_cpu_ns.push_back(in_ns(used));
    }
}

Turn turn_from(const loadgen::Tally& tally, const Server& server, const Conditions& conditions) {
    if (conditions.rate_per_second && tally.fell_behind()) {
        server.bench.note(
            ProblemCode::fell_behind, server.subject.name,
            "The load fell behind its fixed rate; latency counts from when each request was due. Lower "
            "--rate, or raise --connections.");
    }
    // At a fixed rate the last reply comes up to one interval before the time is up.
    const double wall = std::max(in_ns(tally.elapsed), conditions.duration_s * 1e9);
    const bool may_fail = !server.bench.profile.expect.failures.empty();
    // Quick failures would flatter the latency.
    const loadgen::Histogram& latency = may_fail ? tally.good_latency : tally.latency;
    return {.requests = tally.requests,
            .failures = may_fail ? std::optional{tally.failures} : std::nullopt,
            .wall_ns = wall,
            .generator_cpu_ns = in_ns(tally.cpu),
            .latency_p50_us = in_us(latency.quantile(0.5)),
            .latency_p99_us = in_us(latency.quantile(0.99)),
            .latency_unavailable = latency.count() == 0 ? "no request succeeded" : ""};
}

/// Has `load` put on one turn, and accounts for it. `load` returns the CPU time that generators outside the
/// harness used on this host.
Turn measured_turn(Server& server, const Peephole& peephole, const std::function<double(Turn&)>& load) {
    const Published published = server.bench.published(peephole);
    const Reading before = read_all(server);
    const auto processes = server.tree().processes();
    Turn turn;
    const double outside_harness = load(turn);
    account(server, before, read_all(server), outside_harness, turn);
    const Inside inside = inside_between(published, server.bench.published(peephole));
    if (!inside.probes.empty() || inside.tracking || !inside.unavailable.empty()) turn.inside = inside;
    server.look_for_lost(processes);
    return turn;
}

loadgen::Burst burst_for(const Conditions& conditions) {
    return {.time = from_seconds(conditions.duration_s), .rate = conditions.rate_per_second};
}

Turn wrk_turn(Server& server, const Peephole& peephole, const Conditions& conditions, Duration warmup) {
    Client{server, Client::Load::full}.run({.time = warmup});
    Turn taken = measured_turn(server, peephole, [&](Turn& turn) {
        turn = run_wrk(server, conditions);
        return turn.generator_cpu_ns;
    });
    vouch_for_wrk(server, taken);
    return taken;
}

Turn builtin_turn(Server& server, const Peephole& peephole, const Conditions& conditions, Duration warmup) {
    Client client{server, Client::Load::full};
    client.run({.time = warmup});
    return measured_turn(server, peephole, [&](Turn& turn) {
        const loadgen::Tally tally = client.run(burst_for(conditions));
        turn = turn_from(tally, server, conditions);
        turn.client_bound = !conditions.rate_per_second &&
                            server.bench.is_client_bound(tally.cpu, tally.elapsed, conditions.load_threads);
        return 0.0;
    });
}

Turn remote_turn(Server& server, const Peephole& peephole, const Conditions& conditions, Duration warmup) {
    RemoteGenerators& generators = RemoteGenerators::of(server.bench);
    const auto run = [&](const loadgen::Burst& burst, const std::string& if_refused) {
        RemoteTally tally = generators.run(server.bench, burst);
        if (const auto& fault = tally.merged.fault)
            server.fail(*fault, fault->kind == loadgen::Fault::Kind::closed ? if_refused : "");
        return tally;
    };
    generators.aim(server.bench, server.endpoint().port, server.workload());
    run({.time = std::max<Duration>(warmup, 1ms)}, "For the remote generators it must listen on " +
                                                       server.bench.profile.load.listen +
                                                       ": pass it {address}.");
    Turn taken = measured_turn(server, peephole, [&](Turn& turn) {
        const RemoteTally tally = run(burst_for(conditions), "");
        turn = turn_from(tally.merged, server, conditions);
        turn.generators = tally.shares;
        turn.throttled_share = in_ns(tally.throttled) / turn.wall_ns;
        turn.client_bound = !conditions.rate_per_second && tally.client_bound;
        return in_ns(tally.cpu_on_this_host);
    });
    generators.close_connections(server.bench);
    return taken;
}

void plan_remote(const Bench& bench, Conditions& conditions) {
    const RemoteGenerators& generators = RemoteGenerators::of(bench);
    conditions.load_via = bench.profile.load.via;
    conditions.load_threads = generators.threads(bench.profile.load);
    if (!generators.any_on_this_host()) return;
    bench.note(ProblemCode::shared_cpu, {},
               "A generator of --load-via runs on this very host, where it may take the server's CPUs.");
}

}  // namespace

void check_generator(const Profile& profile) {
    const auto asked = profile.load.generator;
    const std::string obstacle = beyond_wrk(profile);
    if (asked == GeneratorKind::wrk && !obstacle.empty())
        throw UsageError{obstacle + ". Use --generator builtin."};
    if (asked != GeneratorKind::builtin && obstacle.empty() && !find_program("wrk")) {
        throw UsageError{"wrk is not installed. Run: sudo apt-get install wrk (or use --generator builtin)."};
    }
}

Conditions plan_turns(const Bench& bench, const Subject& subject) {
    const LoadSpec& load = bench.profile.load;
    Conditions conditions = bench.conditions();
    conditions.rate_per_second = load.rate;
    if (subject.spec.running_at) conditions.server_cpus = allowed_cpus();  // Ours to read, not to pin.
    if (!load.via.empty()) plan_remote(bench, conditions);
    if (load.generator == GeneratorKind::builtin) return conditions;

    std::string obstacle = beyond_wrk(bench.profile);
    if (subject.traits.replies.back().reply.interim_bytes > 0) obstacle = "wrk counts a 1xx as a reply";
    if (obstacle.empty() && too_slow_for_wrk(subject.traits, load.duration)) {
        if (!load.generator)
            obstacle = "wrk drops replies that outlast a turn, and this server's are slow";
        else {
            bench.note(ProblemCode::tail_censored, subject.name,
                       "Some replies are slow for turns this short, and wrk drops those still in flight: "
                       "req/s reads "
                       "low and the tail is cut off. Use --generator builtin, or a longer --duration.");
        }
    }
    if (!obstacle.empty()) {
        bench.note(ProblemCode::adjusted, {},
                   "The built-in generator took the turns, because " + obstacle + ".");
        return conditions;
    }
    conditions.generator = GeneratorKind::wrk;
    while (conditions.connections % conditions.load_threads != 0) --conditions.load_threads;
    if (conditions.load_threads != bench.load_threads) {
        bench.note(
            ProblemCode::adjusted, {},
            fmt::format(
                "wrk ran {} thread(s), not {}: it opens all {} connections only if they divide evenly.",
                conditions.load_threads, bench.load_threads, conditions.connections));
    }
    return conditions;
}

Turn take_turn(const Bench& bench, const Subject& subject, const Conditions& conditions, Duration warmup) {
    const Peephole peephole;
    Server server{bench, subject, {.environment = peephole.environment()}};
    const auto take = conditions.generator == GeneratorKind::wrk ? wrk_turn
                      : conditions.load_via.empty()              ? builtin_turn
                                                                 : remote_turn;
    Turn turn = take(server, peephole, conditions, warmup);
    server.check_alive();
    server.check_listeners();
    return turn;
}

}  // namespace layerbench
