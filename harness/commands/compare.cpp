#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/counts.hpp"
#include "harness/analysis/sites.hpp"
#include "harness/commands/job.hpp"
#include "harness/commands/sides.hpp"
#include "harness/count/counting.hpp"
#include "harness/profile/settings.hpp"
#include "harness/profile/values.hpp"
#include "harness/render/text.hpp"
#include "harness/result/journal.hpp"
#include "harness/trial/examine.hpp"
#include "harness/trial/pairing.hpp"
#include "harness/trial/parity.hpp"
#include "harness/trial/rungs.hpp"

namespace layerbench {
namespace {

constexpr unsigned long_pairs = 4;

Metric parse_metric(const std::string& name) {
    const std::map<std::string, Metric> short_names{{"cpu", Metric::cpu_ns_per_request},
                                                    {"throughput", Metric::requests_per_second},
                                                    {"latency", Metric::unloaded_latency_p50_us},
                                                    {"p50", Metric::latency_p50_us},
                                                    {"p99", Metric::latency_p99_us},
                                                    {"allocations", Metric::allocations_per_request},
                                                    {"syscalls", Metric::syscalls_per_request}};
    std::vector<std::string> known;
    for (const auto& [short_name, metric] : short_names) {
        if (name == short_name || name == name_of(metric)) return metric;
        known.push_back(short_name);
        known.emplace_back(name_of(metric));
    }
    throw BadValue{"names no metric that can decide." + suggest(name, known)};
}

Pairing pairing_from(const Options& options, std::size_t profiles) {
    Rule rule{.comparisons = profiles};
    rule.cpu_margin = parse_option("--margin", [&] { return parse_percent(options.margin, 0.1, 100); });
    if (options.decide_by)
        rule.decide_by = parse_option("--decide-by", [&] { return parse_metric(*options.decide_by); });
    return {parse_option("--max-time", [&] { return parse_duration(options.max_time, 1s, longest_time); }),
            long_pairs, rule};
}

void time_sides(const Bench& bench, const Subject& base, const Subject& head, const Pairing& pairing,
                Run& run) {
    Comparison& comparison = run.comparisons.emplace_back();
    bench.job.progress.expect(pairing.max_time);
    compare_by_pairs(bench, base, head, pairing, comparison);
    bench.job.progress.expect(0s);
    for (const Metric metric : timings) {
        const Contrast& contrast = comparison.metrics.at(metric);
        const Figure before = spread_figure(values_of(comparison.pairs, Side::base, metric), *contrast.method,
                                            contrast.unavailable);
        run.servers[0].metrics[metric] = before;
        run.servers[1].metrics[metric] =
            before.value ? scaled_figure(comparison, metric, *before.value) : before;
    }
    run.servers[0].dependency_cpu_ns_per_request = dependency_cpu_per_request(comparison.pairs, Side::base);
    run.servers[1].dependency_cpu_ns_per_request = dependency_cpu_per_request(comparison.pairs, Side::head);
    const Contrast& rate = comparison.metrics.at(Metric::requests_per_second);
    if (rate.client_bound) {
        bench.note(
            ProblemCode::client_bound, {},
            "The generator was the limit, so req/s is no measure of the faster side. Compare CPU/request.");
    }
}

void count_sides(const Bench& bench, const Subject& base, const Subject& head, const CounterSet& counters,
                 Run& run) {
    ServerResult& before = run.servers[0];
    ServerResult& after = run.servers[1];
    take_counts(bench, base, counters, before);
    take_counts(bench, head, counters, after);
    const Figure& was = before.metrics.at(Metric::allocations_per_request);
    const Figure& is = after.metrics.at(Metric::allocations_per_request);
    if (!was.value || !is.value || (is.min <= was.max && was.min <= is.max)) return;
    find_sites(bench, base, before);
    find_sites(bench, head, after);
    run.comparisons.front().changed_sites = changed_sites(before.sites, after.sites);
}

Run compare_sides(const Bench& bench, const Sides& sides, const Pairing& pairing, const Options& options) {
    bench.stage("checking the servers");
    Subject base = sides.subject(Side::base, bench.profile);
    Subject head = sides.subject(Side::head, bench.profile);
    for (Subject* side : {&base, &head}) {
        examine(bench, *side);
        sides.check_program(bench, *side);
        if (side->traits.working_threads <= bench.cpus.server.size()) continue;
        bench.note(ProblemCode::oversubscribed, side->name,
                   "Its working threads outnumber its CPUs, so contention between them may not show. Give it "
                   "more with --threads or --server-cpus.");
    }
    require_same_work(bench, base, head, options.allow_different_reply);

    Run run{.profile = bench.profile.name,
            .conditions = bench.conditions(),
            .servers = {describe(base), describe(head)}};
    run.servers[0].revision = sides.revision(Side::base);
    run.servers[1].revision = sides.revision(Side::head);
    time_sides(bench, base, head, pairing, run);
    require_same_failures(bench, run.comparisons.front(), options.allow_different_reply);
    count_sides(bench, base, head, usual_counters(options.instructions), run);
    weigh_counts(run.servers[0], run.servers[1], pairing.rule->decide_by, run.comparisons.front());
    return run;
}

Experiment experiment_of(const Result& result, const std::string& note) {
    Experiment experiment{.date = result.started_at, .note = note, .verdict = "invalid"};
    if (!result.verdict) {
        experiment.decision = std::ranges::find_if(result.problems, invalidates, &Problem::code)->message;
        return experiment;
    }
    const Summary summary = summarize_comparison(result);
    experiment.verdict = name_of(*result.verdict);
    experiment.metric = summary.metric;
    experiment.method = summary.method;
    experiment.decision = summary.decision;
    return experiment;
}

}  // namespace

ExitCode compare_command(const Options& options) {
    const auto profiles = checked_profiles(options);
    const Pairing pairing = pairing_from(options, profiles.size());
    Sides sides{options, profiles};
    if (options.note) {
        require_writable(options.journal);
        read_journal(options.journal);
    }
    const Result result = run_job("compare", options, profiles, [&](Job& job) {
        sides.build(job.progress);
        std::vector<Verdict> verdicts;
        for (const Profile& profile : profiles) {
            job.result.runs.push_back(compare_sides(Bench{profile, job}, sides, pairing, options));
            verdicts.push_back(*job.result.runs.back().comparisons.front().verdict);
        }
        job.result.verdict = combine(verdicts);
    });
    if (options.note) append_to_journal(options.journal, experiment_of(result, *options.note));
    return exit_code_of(result, options.strict);
}

}  // namespace layerbench
