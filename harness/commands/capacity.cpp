#include <algorithm>

#include "base/errors.hpp"
#include "harness/commands/job.hpp"
#include "harness/config/limits.hpp"
#include "harness/config/values.hpp"
#include "harness/measure/capacity/searching.hpp"
#include "harness/measure/checks/passes.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/ladder/ladder_subjects.hpp"
#include "harness/measure/rotations/parity.hpp"

namespace layerbench {
namespace {

/// Of --max-time, for what follows the last run: stopping the servers.
constexpr Duration time_to_close = 1s;

/// The run that confirms an answer gets a third of each side's time, up to 20 s.
Duration unbroken_time(Duration max_time, int sides) {
    return std::min<Duration>(20s, max_time / 3 / sides);
}

struct CapacityOptions {
    JobOptions job;
    std::vector<std::string> limits;
    std::optional<std::string> base;
    std::optional<std::string> margin;
    std::optional<std::string> max_time;
    bool allow_different_reply = false;

    void declare(Flags& flags) {
        flags.repeatable("--limit", "LIMIT", limits,
                         "What must hold, as 'p99<10ms' or 'errors<0.1%' (errors<1%); repeatable");
        job.declare_subject(flags);
        job.declare_remote(flags);
        declare_side(flags, "--base", base, "An earlier version, for a verdict on the change");
        declare_side(flags, "--head", job.selection.choice.server, "The same as --server");
        flags.text("--margin", "PERCENT", margin, "The least change in capacity that matters (10%)");
        flags.text("--max-time", "TIME", max_time,
                   "Longest time to measure each profile (60s; with --base, 180s)");
        declare_allow_different_reply(flags, allow_different_reply);
        job.declare_strict(flags);
    }
};

/// An overloaded server may turn requests away. Here that counts against a limit, and is no fault of the run.
void expect_refusals(ExpectSpec& expect, ProtocolKind protocol) {
    if (protocol == ProtocolKind::websocket) return;
    // gRPC's are DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED and UNAVAILABLE.
    const std::vector<int> refusals =
        protocol == ProtocolKind::grpc ? std::vector{4, 8, 14} : std::vector{429, 500, 502, 503, 504};
    for (const int status : refusals) {
        if (status != expect.status && std::ranges::count(expect.failures, status) == 0)
            expect.failures.push_back(status);
    }
}

Profile for_search(Profile profile) {
    LoadSpec& load = profile.load;
    if (load.pipeline > 1)
        throw UsageError{"capacity offers fixed rates, which cannot be pipelined. Use --pipeline 1."};
    load.generator = GeneratorKind::builtin;
    load.rate.reset();
    expect_refusals(profile.expect, load.connection.protocol);
    for (RouteSpec& route : profile.requests) expect_refusals(route.expect, load.connection.protocol);
    return profile;
}

RunSamples samples_for(Job& job, Launcher& launcher, LoadSources& sources,
                       const std::vector<const Subject*>& subjects) {
    RunSamples samples = empty_samples(launcher.setup(), subjects);
    samples.conditions = sources.plan(launcher.setup(), *subjects.front(), launcher.problems(), job.progress);
    samples.conditions.arrivals = launcher.setup().profile.load.arrivals.value_or(Arrivals::poisson);
    return samples;
}

/// The ceiling goes first, with short runs and a sixth of the time.
RunSamples search_beside_ceiling(Job& job, Launcher& launcher, LoadSources& sources, const Rule& rule,
                                 Duration max_time) {
    const auto deadline = Clock::now() + max_time - time_to_close;
    const std::string& ceiling = ceiling_name(launcher.setup().link.protocol);
    job.progress.stage("checking the servers");
    Subject own = subject_of(launcher.setup().profile);
    examine(launcher, own);  // Its failures at full load are not noted: they say nothing of a lower rate.
    const LadderSubjects subjects{launcher, own, {ceiling}};
    RunSamples samples = samples_for(job, launcher, sources, {&subjects[subject_name()], &subjects[ceiling]});

    SearchPlan brief{rule, samples.conditions, Clock::now() + max_time / 6};
    brief.conditions.duration_s /= 2;
    brief.conditions.repeats = std::min(brief.conditions.repeats, 2U);
    samples.servers[1].search =
        search_capacity(launcher, sources, {&subjects[ceiling]}, brief, job.progress, job.random).front();
    samples.servers[0].search =
        search_capacity(launcher, sources, {&subjects[subject_name()]},
                        {rule, samples.conditions, deadline, unbroken_time(max_time, 1)}, job.progress,
                        job.random)
            .front();
    return samples;
}

RunSamples search_beside_base(Job& job, Launcher& launcher, LoadSources& sources, const Rule& rule,
                              Duration max_time, const CapacityOptions& options) {
    const auto deadline = Clock::now() + max_time - time_to_close;
    auto [base, head] = examine_with_base(launcher, *options.base, job.progress);
    base.traits.failures = head.traits.failures = {};  // The limit on errors judges those.
    require_same_work(launcher, base, head, options.allow_different_reply);
    RunSamples samples = samples_for(job, launcher, sources, {&base, &head});
    const std::vector<Search> searches = search_capacity(
        launcher, sources, {&base, &head}, {rule, samples.conditions, deadline, unbroken_time(max_time, 2)},
        job.progress, job.random);
    samples.servers[0].search = searches[0];
    samples.servers[1].search = searches[1];
    samples.comparisons = {{base.name, head.name}};
    keep_connections_held(launcher.setup(), base, head, samples);
    return samples;
}

ExitCode run_capacity(const CapacityOptions& options) {
    Rule rule{.question = Question::capacity};
    rule.limits = parse_option("--limit", [&] { return parse_limits(options.limits); });
    const auto& given = options.job.selection.load;
    if (given.contains("rate"))
        throw UsageError{"capacity chooses the rates. Leave out --rate, or use sweep."};
    refuse_empty_base(options.base);
    if (options.margin && !options.base)
        throw UsageError{"--margin is for a verdict on a change. Give --base too."};
    if (options.base)
        rule.capacity_margin =
            parse_option("--margin", [&] { return parse_percent(options.margin.value_or("10%"), 5, 100); });
    const Duration max_time = MaxTimeFlag{options.max_time.value_or(options.base ? "180s" : "60s")}.parse(2s);

    std::vector<Profile> profiles = options.job.checked_profiles();
    for (Profile& profile : profiles) {
        if (given.contains("generator") && profile.load.generator == GeneratorKind::wrk)
            throw UsageError{"wrk cannot hold a fixed rate. Leave out --generator."};
        profile = for_search(profile);
    }
    rule.comparisons = profiles.size();
    LoadSources sources;
    const Result result = run_on_each("capacity", options.job, profiles, [&](Job& job, Launcher& launcher) {
        job.add(options.base ? search_beside_base(job, launcher, sources, rule, max_time, options)
                             : search_beside_ceiling(job, launcher, sources, rule, max_time),
                rule);
    });
    return exit_code_of(result);
}

}  // namespace

Command capacity_command() {
    return {"capacity",
            "How many requests a second does it hold, within a limit on latency?",
            "--limit 'p99<10ms' --server './shop --port {port}' --path /items",
            with_options(run_capacity),
            {"--limit", "--server", "--path", "--base"}};
}

}  // namespace layerbench
