#include "harness/trial/turn.hpp"

#include <fmt/core.h>

#include "harness/errors.hpp"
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
            *loadgen::read_clock(CLOCK_PROCESS_CPUTIME_ID), read_host_load(server.bench.cpus.all())};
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
    turn.throttled_share = in_ns(after.host.throttled - before.host.throttled) / wall;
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

Turn builtin_turn(Client& client, const Server& server, const Conditions& conditions) {
    const loadgen::Tally tally =
        client.run({.time = from_seconds(conditions.duration_s), .rate = conditions.rate_per_second});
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
            .latency_unavailable = latency.count() == 0 ? "no request succeeded" : "",
            .client_bound = !conditions.rate_per_second &&
                            server.bench.is_client_bound(tally.cpu, tally.elapsed, conditions.load_threads)};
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
    std::optional<Client> client{std::in_place, server, Client::Load::full};
    client->run({.time = warmup});
    const bool by_wrk = conditions.generator == GeneratorKind::wrk;
    if (by_wrk) client.reset();

    const Published published = bench.published(peephole);
    const Reading before = read_all(server);
    const auto processes = server.tree().processes();
    Turn turn = by_wrk ? run_wrk(server, conditions) : builtin_turn(*client, server, conditions);
    const Reading after = read_all(server);
    const Inside inside = inside_between(published, bench.published(peephole));
    if (!inside.probes.empty() || inside.tracking || !inside.unavailable.empty()) turn.inside = inside;
    account(server, before, after, by_wrk ? turn.generator_cpu_ns : 0, turn);

    server.look_for_lost(processes);
    if (by_wrk) vouch_for_wrk(server, turn);
    server.check_alive();
    server.check_listeners();
    return turn;
}

}  // namespace layerbench
