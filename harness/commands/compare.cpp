#include "base/errors.hpp"
#include "harness/analysis/analyse.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/commands/job.hpp"
#include "harness/commands/sides.hpp"
#include "harness/config/journal_file.hpp"
#include "harness/config/values.hpp"
#include "harness/measure/checks/passes.hpp"
#include "harness/measure/counts/counting.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/profile/explaining.hpp"
#include "harness/measure/rotations/parity.hpp"
#include "harness/measure/rotations/settling.hpp"
#include "harness/output/journal.hpp"
#include "harness/output/text.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

struct CompareOptions {
    SideOptions sides;
    JobOptions job;
    std::string margin = "2%";
    MaxTimeFlag max_time;
    std::optional<std::string> checks;
    std::vector<std::string> ignore;
    std::optional<std::string> age;
    std::optional<std::string> decide_by;
    bool allow_different_reply = false;
    std::optional<std::string> note;
    JournalFlag journal;
    bool instructions = false;
    bool no_why = false;

    void declare(Flags& flags) {
        sides.declare(flags);
        job.declare_workload(flags);
        flags.text("--margin", "PERCENT", margin, "The least change in CPU that matters (2%)");
        max_time.declare(flags, "Longest time to measure each profile");
        flags.text("--checks", "LIST", checks,
                   "What to look at: timing,counts,memory,connections,ageing,stalls,streams (all)");
        flags.repeatable("--ignore", "METRIC", ignore,
                         "A metric or a check to show, but give no vote; repeatable");
        flags.text("--age", "TIME", age,
                   "How long one pair lives on under load, on top of --max-time (a tenth of that)");
        flags.text("--decide-by", "METRIC", decide_by,
                   "Settles a mixed verdict: cpu, throughput, latency, p99, ...");
        declare_allow_different_reply(flags, allow_different_reply);
        flags.text("--note", "TEXT", note, "What you tried; adds the experiment to the journal");
        journal.declare(flags);
        declare_instructions(flags, instructions);
        job.declare_strict(flags);
        flags.toggle("--no-why", no_why,
                     "Do not look for the cause of a worse or a better, which takes up to 15 s more");
    }
};

Rule rule_from(const CompareOptions& options, std::size_t profiles) {
    Rule rule{.question = Question::verdict, .comparisons = profiles};
    rule.cpu_margin = parse_option("--margin", [&] { return parse_percent(options.margin, 0.1, 100); });
    if (options.note) rule.meant_to_help = true;
    if (options.decide_by)
        rule.decide_by = parse_option("--decide-by", [&] { return parse_voting_metric(*options.decide_by); });
    rule.checks = options.checks ? parse_option("--checks", [&] { return parse_checks(*options.checks); })
                                 : all_checks();
    rule.ignored = parse_option("--ignore", [&] { return parse_ignored(options.ignore); });
    if (rule.decide_by && std::ranges::count(rule.ignored, *rule.decide_by) > 0)
        throw UsageError{
            "--decide-by names a metric that --ignore takes the vote from. Leave out one of the two."};
    return rule;
}

bool looks_at(const Rule& rule, CheckName check) {
    return std::ranges::count(rule.checks, check) > 0;
}

/// How a comparison is measured, besides what its rule says.
struct ComparePlan {
    Duration max_time;
    std::optional<Duration> age;
    CounterSet counters;
    bool replies_may_differ = false;
    bool explains = true;
};

ComparePlan plan_from(const CompareOptions& options, const Rule& rule) {
    ComparePlan plan{.max_time = options.max_time.parse(1s),
                     .replies_may_differ = options.allow_different_reply,
                     .explains = !options.no_why};
    if (options.age) {
        plan.age = parse_option("--age", [&] { return parse_duration(*options.age, 1s, 24h); });
        if (std::ranges::none_of(metrics_of(rule.checks, {}),
                                 [](Metric metric) { return metric->checking.step == CheckStep::age; }))
            throw UsageError{
                "--age is for the checks of memory, ageing and stalls. Add one to --checks, or leave it "
                "out."};
    }
    if (looks_at(rule, CheckName::counts)) {
        plan.counters = usual_counters(options.instructions);
    } else if (options.instructions) {
        throw UsageError{"--instructions is a count. Add counts to --checks, or leave it out."};
    }
    return plan;
}

Rule rule_for(const Profile& profile, Rule rule) {
    for (const Metric metric : profile.ignored) {
        if (std::ranges::count(rule.ignored, metric) == 0 && metric != rule.decide_by)
            rule.ignored.push_back(metric);
    }
    rule.with_dependencies = !profile.dependencies.empty();
    return rule;
}

[[noreturn]] void refuse_as_too_slow(const std::string& name, const ProblemLog& problems) {
    problems.fail(ProblemCode::not_measured, name,
                  "--max-time ran out while " + name +
                      " was starting or giving its first replies. Raise --max-time. If it "
                      "should be quick, check that it listens on {port}, and try fewer --connections.");
}

Subject examined_side(Launcher& launcher, const Sides& sides, Side side, unsigned events,
                      Clock::time_point cut_off) {
    Subject subject = sides.subject(side, launcher.setup().profile);
    subject.events = events;
    if (!run_until(cut_off, [&] { examine(launcher, subject); }))
        refuse_as_too_slow(subject.name, launcher.problems());
    sides.check_program(subject, launcher.problems());
    if (subject.traits.working_threads > launcher.setup().cpus.server.size()) {
        launcher.problems().note(ProblemCode::oversubscribed, subject.name,
                                 "Its working threads outnumber its CPUs, so contention between them may not "
                                 "show. Give it more with --threads or --server-cpus.");
    }
    return subject;
}

/// Whether every window of one side allocated more than every window of the other.
bool allocations_differ(const Run& run) {
    for (const MixedRequest& request : run.conditions.requests) {
        Run own = run_of_route(run, request.name);
        own.conditions.requests.clear();
        if (allocations_differ(own)) return true;
    }
    const Figure was = budgeted_figure(run, run.servers[0].name, Metric::allocations_per_request);
    const Figure is = budgeted_figure(run, run.servers[1].name, Metric::allocations_per_request);
    return was.value && is.value && (is.min > was.max || was.min > is.max);
}

void leave_uncounted(const CounterSet& counters, const std::string& reason, RunSamples& samples) {
    for (ServerSamples& server : samples.servers) {
        for (const Counter counter : counters)
            server.counts.try_emplace(counter, CountSamples{.unavailable = reason});
    }
}

/// What is not counted by `cut_off` is unavailable.
void count_sides(Job& job, Launcher& launcher, const Subject& base, const Subject& head,
                 const CounterSet& counters, Clock::time_point cut_off, RunSamples& samples) {
    const bool in_time = run_until(cut_off, [&] {
        take_counts(launcher, base, counters, samples.servers[0], job.progress);
        take_counts(launcher, head, counters, samples.servers[1], job.progress);
        if (!allocations_differ(analyse(samples, {}).run)) return;
        recount(launcher, base, Counter::allocations, samples.servers[0], job.progress, {.with_sites = true});
        recount(launcher, head, Counter::allocations, samples.servers[1], job.progress, {.with_sites = true});
    });
    if (in_time) return;
    // One side's call sites alone would read as a change.
    for (ServerSamples& server : samples.servers) server.recounts.clear();
    leave_uncounted(counters, "--max-time ran out", samples);
    launcher.problems().note(
        ProblemCode::out_of_time, {},
        "--max-time ran out before the counts and their call sites were all taken. Raise it.");
}

/// Whether counting would take only a few seconds. Each counter starts both sides again, and slows them down.
bool counts_are_quick(const Subject& base, const Subject& head) {
    const auto time_for = [](const Traits& traits) {
        return 400 * traits.unloaded_latency + 5 * traits.start_time;
    };
    return time_for(base.traits) + time_for(head.traits) < 4s;
}

void find_leaks(Launcher& launcher, const Subject& head, const Rule& rule, RunSamples& samples,
                Progress& progress) {
    const Run run = analyse(samples, rule).run;
    for (const auto& [metric, connections] :
         {std::pair{Metric::resident_growth_bytes_per_request, Connections::one},
          {Metric::retained_bytes_per_connection, Connections::one_new_each_time}}) {
        if (const Contrast found = run.contrast(head.name, metric);
            found.verdict == Verdict::worse || found.ignored_verdict == Verdict::worse)
            return find_leak_sites(launcher, head, connections, samples.servers[1], progress);
    }
}

void measure_sides(Job& job, Launcher& launcher, const Subject& base, const Subject& head, const Rule& rule,
                   const ComparePlan& plan, Clock::time_point started, RunSamples& samples) {
    const LoadSpec& load = launcher.setup().profile.load;
    SettlingPlan settling_plan{.started = started,
                               .max_time = plan.max_time,
                               .age = plan.age,
                               .is_timed = looks_at(rule, CheckName::timing),
                               .rate = load.rate,
                               .checks = metrics_of(rule.checks, {&base, &head})};
    if (job.progress.is_on_terminal())
        settling_plan.show = [&](const Run& run) { job.progress.table(render_table_so_far(run)); };
    if (settling_plan.is_timed) samples.conditions.offer(load.rate, load.arrivals);
    const auto require_same = [&] {
        require_same_work_in_rotations(samples.servers[0], samples.servers[1], plan.replies_may_differ,
                                       launcher.problems());
    };

    Rotator rotator{launcher, {&base, &head}, samples, job.progress, job.random};
    Settling settling{rotator, samples, rule, settling_plan, launcher.problems(), job.progress};
    settling.take_first_look();
    require_same();
    if (settling.must_hurry() && !counts_are_quick(base, head)) {
        leave_uncounted(plan.counters, "head was already worse, and counting it would be slow", samples);
    } else if (!plan.counters.empty()) {
        count_sides(job, launcher, base, head, plan.counters, settling.cut_off(), samples);
    }
    settling.settle();
    require_same();
    const auto has_readings = [](const RotationSamples& rotation) { return !rotation.readings.empty(); };
    for (const ServerSamples& side : samples.servers) {
        if (settling_plan.is_timed && std::ranges::none_of(side.rotations, has_readings))
            refuse_as_too_slow(side.name, launcher.problems());
    }
    run_until(settling.cut_off(), [&] { find_leaks(launcher, head, rule, samples, job.progress); });
}

void compare_sides(Job& job, Launcher& launcher, const Sides& sides, const Rule& rule,
                   const ComparePlan& plan) {
    const auto started = Clock::now();
    const auto cut_off = started + longest_overrun(plan.max_time);
    job.progress.stage("checking the servers");
    Subject base = examined_side(launcher, sides, Side::base, 0, cut_off);
    Subject head = examined_side(launcher, sides, Side::head, base.events, cut_off);
    if (!run_until(cut_off, [&] { require_same_work(launcher, base, head, plan.replies_may_differ); }))
        refuse_as_too_slow(head.name, launcher.problems());
    RunSamples samples = empty_samples(launcher.setup(), {&base, &head});
    samples.servers[0].revision = sides.revision(Side::base);
    samples.servers[1].revision = sides.revision(Side::head);
    samples.comparisons = {{base.name, head.name}};
    keep_connections_held(launcher.setup(), base, head, samples);
    measure_sides(job, launcher, base, head, rule, plan, started, samples);
    const auto is_explained = [](const Run& run) { return run.comparisons.front().why.has_value(); };
    if (plan.explains && std::ranges::none_of(job.result.runs, is_explained))
        look_for_cause(launcher, {base, head}, rule, samples, job.progress);
    job.progress.clear();
    job.add(samples, rule);
}

ExitCode run_compare(const CompareOptions& options) {
    auto profiles = options.job.checked_profiles();
    const Rule rule = rule_from(options, profiles.size());
    const ComparePlan plan = plan_from(options, rule);
    Sides sides{options.sides, options.job.selection.server.has_value(), profiles};
    for (Profile& profile : profiles) {
        if (sides.come_from_git())
            profile.server->build_first = false;  // Each side is built in its checkout.
    }
    if (options.note) {
        require_writable(options.journal.file);
        read_journal(options.journal.file);
        note_input(options.journal.file);
    }
    const auto measure = [&](Job& job) {
        sides.build(job.progress);
        for (const Profile& profile : profiles) {
            job.with_launcher(profile, [&](Launcher& launcher) {
                compare_sides(job, launcher, sides, rule_for(profile, rule), plan);
            });
        }
    };
    const Result result = run_job("compare", options.job, profiles, measure, [&](const Result& found) {
        if (options.note) append_to_journal(options.journal.file, experiment_of(found, *options.note));
    });
    return exit_code_of(result);
}

}  // namespace

Command compare_command() {
    return {"compare", "Did the change help?",
            "--git main.. --build 'make shop' --server './shop --port {port}'", with_options(run_compare)};
}

}  // namespace layerbench
