#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/analysis/analyse.hpp"
#include "harness/commands/job.hpp"
#include "harness/commands/sides.hpp"
#include "harness/config/journal_file.hpp"
#include "harness/config/values.hpp"
#include "harness/measure/counting.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/pairing.hpp"
#include "harness/measure/parity.hpp"
#include "harness/output/journal.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

struct CompareOptions {
    SideOptions sides;
    JobOptions job;
    std::string margin = "2%";
    MaxTimeFlag max_time;
    std::string checks = "timing,counts";
    std::optional<std::string> decide_by;
    bool allow_different_reply = false;
    std::optional<std::string> note;
    JournalFlag journal;
    bool instructions = false;
    bool strict = false;

    void declare(Flags& flags) {
        sides.declare(flags);
        job.declare_workload(flags);
        flags.text("--margin", "PERCENT", margin, "The least change in CPU that matters (2%)");
        max_time.declare(flags, "Longest time to measure each profile");
        flags.text("--checks", "LIST", checks, "What to measure: timing, or timing,counts (both)");
        flags.text("--decide-by", "METRIC", decide_by,
                   "Settles a mixed verdict: cpu, throughput, latency, p99, ...");
        declare_allow_different_reply(flags, allow_different_reply);
        flags.text("--note", "TEXT", note, "What you tried; adds the experiment to the journal");
        journal.declare(flags);
        declare_instructions(flags, instructions);
        declare_strict(flags, strict);
    }
};

Rule rule_from(const CompareOptions& options, std::size_t profiles) {
    Rule rule{.question = Question::verdict, .comparisons = profiles};
    rule.cpu_margin = parse_option("--margin", [&] { return parse_percent(options.margin, 0.1, 100); });
    if (options.decide_by)
        rule.decide_by = parse_option("--decide-by", [&] { return parse_voting_metric(*options.decide_by); });
    return rule;
}

/// Timing is always measured, since no verdict can do without it.
CounterSet counters_from(const CompareOptions& options) {
    std::set<std::string> checks;
    for (const std::string_view check : split(options.checks, ",")) checks.emplace(trimmed(check));
    const bool with_counts = checks.erase("counts") > 0;
    if (checks != std::set<std::string>{"timing"})
        throw UsageError{"--checks must be timing, or timing,counts. It was: " + options.checks};
    if (options.instructions && !with_counts)
        throw UsageError{"--instructions is a count. Add counts to --checks, or leave it out."};
    return with_counts ? usual_counters(options.instructions) : CounterSet{};
}

[[noreturn]] void refuse_as_too_slow(const std::string& name, const ProblemLog& problems) {
    problems.fail(ProblemCode::not_measured, name,
                  "--max-time ran out while " + name +
                      " was starting or giving its first replies. Raise --max-time. If it "
                      "should be quick, check that it listens on {port}, and try fewer --connections.");
}

Subject examined_side(Launcher& launcher, const Sides& sides, Side side, Clock::time_point cut_off) {
    Subject subject = sides.subject(side, launcher.setup().profile);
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
    const Figure& was = run.servers[0].metrics.at(Metric::allocations_per_request);
    const Figure& is = run.servers[1].metrics.at(Metric::allocations_per_request);
    return was.value && is.value && (is.min > was.max || was.min > is.max);
}

/// What is not counted by `cut_off` is unavailable.
void count_sides(Job& job, Launcher& launcher, const Subject& base, const Subject& head,
                 const CounterSet& counters, Clock::time_point cut_off, RunSamples& samples) {
    const bool in_time = run_until(cut_off, [&] {
        take_counts(launcher, base, counters, samples.servers[0], job.progress);
        take_counts(launcher, head, counters, samples.servers[1], job.progress);
        if (!allocations_differ(analyse(samples, {}).run)) return;
        find_sites(launcher, base, samples.servers[0], job.progress);
        find_sites(launcher, head, samples.servers[1], job.progress);
    });
    if (in_time) return;
    for (ServerSamples& server : samples.servers) {
        server.sites.clear();  // One side's alone would read as a change.
        for (const Counter counter : counters)
            server.counts.try_emplace(counter, CountSamples{.unavailable = "--max-time ran out"});
    }
    launcher.problems().note(
        ProblemCode::out_of_time, {},
        "--max-time ran out before the counts and their call sites were all taken. Raise it.");
}

void compare_sides(Job& job, Launcher& launcher, const Sides& sides, const Rule& rule, Duration max_time,
                   const CounterSet& counters, bool replies_may_differ) {
    const auto started = Clock::now();
    const auto cut_off = started + longest_overrun(max_time);
    job.progress.stage("checking the servers");
    Subject base = examined_side(launcher, sides, Side::base, cut_off);
    Subject head = examined_side(launcher, sides, Side::head, cut_off);
    if (!run_until(cut_off, [&] { require_same_work(launcher, base, head, replies_may_differ); }))
        refuse_as_too_slow(head.name, launcher.problems());
    RunSamples samples = empty_samples(launcher.setup(), {&base, &head});
    ServerSamples& before = samples.servers[0];
    ServerSamples& after = samples.servers[1];
    before.revision = sides.revision(Side::base);
    after.revision = sides.revision(Side::head);

    // Each counter starts both sides again.
    const Duration for_counts =
        (1s + 2 * (base.traits.start_time + head.traits.start_time)) * static_cast<int>(counters.size());
    const Duration for_pairs = started + max_time - std::min(for_counts, max_time / 4) - Clock::now();
    job.progress.expect(for_pairs);
    const Pairing pairing{for_pairs, usual_long_pairs, voting_for(rule, before, after), cut_off};
    samples.comparisons = {take_fresh_pairs(launcher, base, head, pairing, job.progress, job.random)};
    job.progress.expect(0s);
    require_same_work_in_pairs(samples.comparisons[0], replies_may_differ, launcher.problems());

    if (!counters.empty()) count_sides(job, launcher, base, head, counters, cut_off, samples);
    job.add(samples, rule);
}

ExitCode run_compare(const CompareOptions& options) {
    const auto profiles = options.job.checked_profiles();
    const Rule rule = rule_from(options, profiles.size());
    const Duration max_time = options.max_time.parse(1s);
    const CounterSet counters = counters_from(options);
    Sides sides{options.sides, options.job.selection.server.has_value(), profiles};
    if (options.note) {
        require_writable(options.journal.file);
        read_journal(options.journal.file);
    }
    const Result result = run_job("compare", options.job, profiles, [&](Job& job) {
        sides.build(job.progress);
        for (const Profile& profile : profiles) {
            job.with_launcher(profile, [&](Launcher& launcher) {
                compare_sides(job, launcher, sides, rule, max_time, counters, options.allow_different_reply);
            });
        }
    });
    if (options.note) append_to_journal(options.journal.file, experiment_of(result, *options.note));
    return exit_code_of(result, options.strict);
}

}  // namespace

Command compare_command() {
    return {"compare", "Did the change help?",
            "--git main.. --build 'make shop' --server './shop --port {port}'", with_options(run_compare)};
}

}  // namespace layerbench
