#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/counts.hpp"
#include "harness/analysis/layers.hpp"
#include "harness/analysis/turns.hpp"
#include "harness/commands/job.hpp"
#include "harness/count/counting.hpp"
#include "harness/trial/pairing.hpp"
#include "harness/trial/rounds.hpp"
#include "harness/trial/rungs.hpp"
#include "harness/trial/turn.hpp"

namespace layerbench {
namespace {

constexpr Duration least_warmup = 100ms;

/// Pairs get time in step with turns, so that --duration and --repeats govern the whole run. The
/// controls are known not to drift, and need no long pair.
Pairing pairing_for(const Subject& rung, const LoadSpec& load) {
    const Duration turns = load.duration * load.repeats;
    if (rung.name != "app") return {.max_time = turns * 2 / 5};
    return {.max_time = turns, .most_long_pairs = turns >= 2s ? 4U : 0U};
}

void measure_pairs(const Bench& bench, const Rungs& rungs, Run& run) {
    std::vector<Pair> all;
    for (const Subject& rung : rungs.all()) {
        if (rung.name == "beast") continue;
        Comparison& comparison = run.comparisons.emplace_back();
        compare_by_pairs(bench, rungs["beast"], rung, pairing_for(rung, bench.profile.load), comparison);
        all.insert(all.end(), comparison.pairs.begin(), comparison.pairs.end());
    }
    // The host's speed moves between comparisons, so every rung is put on one figure for the ceiling.
    for (const Metric metric : {Metric::cpu_ns_per_request, Metric::unloaded_latency_p50_us}) {
        const Figure ceiling =
            spread_figure(values_of(all, Side::base, metric), Method::pairs, "no pair measured it");
        for (ServerResult& server : run.servers) {
            const Comparison* comparison = run.comparison(server.name);
            server.metrics[metric] = comparison != nullptr && ceiling.value
                                         ? scaled_figure(*comparison, metric, *ceiling.value)
                                         : ceiling;
        }
    }
}

void measure_turns(const Bench& bench, const Rungs& rungs, Run& run) {
    std::vector<Contestant> contestants;
    for (ServerResult& server : run.servers) {
        const Comparison* comparison = run.comparison(server.name);
        const Duration warmup = comparison == nullptr ? 0s : from_ms(comparison->plan->warmup_ms);
        contestants.push_back({rungs[server.name], std::max(warmup, least_warmup), server.turns});
    }
    take_rounds(bench, contestants, run.conditions);
    for (ServerResult& server : run.servers) {
        for (const Problem& problem : summarize_turns(server, run.conditions))
            bench.note(problem.code, problem.server, problem.message);
    }
    for (Comparison& comparison : run.comparisons)
        add_round_ratios(*run.server("beast"), *run.server(comparison.head), comparison);
}

void note_what_cpu_misses(const Bench& bench, const Run& run) {
    const ServerResult& app = *run.server("app");
    if (reconnects_often(app)) {
        bench.note(
            ProblemCode::closes_connections, "app",
            fmt::format(
                "It closes connections ({:.1f} requests per connection), and the controls keep theirs. "
                "Turn on keep-alive to see its layer cost.",
                *app.requests_per_connection));
    } else if (const auto share = waiting_share(run); share > 0.5) {
        bench.note(
            ProblemCode::mostly_waiting, "app",
            fmt::format("A lone request spends {:.0f}% of its time waiting, not on this server's CPU, so "
                        "CPU/request is not the whole story. Look at what it waits for.",
                        *share * 100));
    }
}

Run climb(const Bench& bench, const CounterSet& counters) {
    const LoadSpec& load = bench.profile.load;
    bench.job.progress.expect(load.duration * load.repeats * 8);
    const Rungs rungs{bench, rung_names};
    Run run{.profile = bench.profile.name, .conditions = plan_turns(bench, rungs["app"])};
    for (const Subject& rung : rungs.all())
        take_counts(bench, rung, counters, run.servers.emplace_back(describe(rung)));
    measure_pairs(bench, rungs, run);
    measure_turns(bench, rungs, run);
    add_count_steps(run);
    note_what_cpu_misses(bench, run);
    return run;
}

}  // namespace

ExitCode ladder_command(const Options& options) {
    const auto profiles = checked_profiles(options);
    for (const Profile& profile : profiles) check_generator(profile);
    const Result result = run_job("ladder", options, profiles, [&](Job& job) {
        for (const Profile& profile : profiles)
            job.result.runs.push_back(climb(Bench{profile, job}, usual_counters(options.instructions)));
    });
    return exit_code_of(result, false);
}

}  // namespace layerbench
