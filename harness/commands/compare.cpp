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

namespace layerbench {
namespace {

struct CompareOptions {
    SideOptions sides;
    JobOptions job;
    std::string margin = "2%";
    MaxTimeFlag max_time;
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

Subject examined_side(Launcher& launcher, const Sides& sides, Side side) {
    Subject subject = sides.subject(side, launcher.setup().profile);
    examine(launcher, subject);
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

void compare_sides(Job& job, Launcher& launcher, const Sides& sides, const Rule& rule, Duration max_time,
                   const CompareOptions& options) {
    job.progress.stage("checking the servers");
    Subject base = examined_side(launcher, sides, Side::base);
    Subject head = examined_side(launcher, sides, Side::head);
    require_same_work(launcher, base, head, options.allow_different_reply);
    RunSamples samples = empty_samples(launcher.setup(), {&base, &head});
    ServerSamples& before = samples.servers[0];
    ServerSamples& after = samples.servers[1];
    before.revision = sides.revision(Side::base);
    after.revision = sides.revision(Side::head);

    job.progress.expect(max_time);
    const Pairing pairing{max_time, usual_long_pairs, voting_for(rule, before, after)};
    samples.comparisons = {take_fresh_pairs(launcher, base, head, pairing, job.progress, job.random)};
    job.progress.expect(0s);
    require_same_work_in_pairs(samples.comparisons[0], options.allow_different_reply, launcher.problems());

    take_counts(launcher, base, usual_counters(options.instructions), before, job.progress);
    take_counts(launcher, head, usual_counters(options.instructions), after, job.progress);
    if (allocations_differ(analyse(samples, {}).run)) {
        find_sites(launcher, base, before, job.progress);
        find_sites(launcher, head, after, job.progress);
    }
    job.add(samples, rule);
}

ExitCode run_compare(const CompareOptions& options) {
    const auto profiles = options.job.checked_profiles();
    const Rule rule = rule_from(options, profiles.size());
    const Duration max_time = options.max_time.parse(1s);
    Sides sides{options.sides, options.job.selection.server.has_value(), profiles};
    if (options.note) {
        require_writable(options.journal.file);
        read_journal(options.journal.file);
    }
    const Result result = run_job("compare", options.job, profiles, [&](Job& job) {
        sides.build(job.progress);
        for (const Profile& profile : profiles) {
            job.with_launcher(profile, [&](Launcher& launcher) {
                compare_sides(job, launcher, sides, rule, max_time, options);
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
