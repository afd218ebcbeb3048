#include "base/errors.hpp"
#include "harness/analysis/history/drift.hpp"
#include "harness/commands/commit_prober.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

struct BisectOptions {
    std::string range;
    BuildOptions building;
    JobOptions job;
    std::string margin = "2%";
    MaxTimeFlag max_time;
    std::optional<std::string> checks;
    std::vector<std::string> ignore;
    bool no_why = false;

    void declare(Flags& flags) {
        flags.argument("OLD..NEW", range, "The commits to search; no NEW means HEAD");
        building.declare(flags);
        job.declare_workload(flags);
        flags.text("--margin", "PERCENT", margin, "The least step in CPU that matters (2%)");
        max_time.declare(flags,
                         "Longest time for the comparison of the ends, and of each commit that is found");
        flags.text("--checks", "LIST", checks, "What to look at, as for compare (all)");
        flags.repeatable("--ignore", "METRIC", ignore, "A metric or a check not to search for; repeatable");
        flags.toggle("--no-why", no_why, "Do not look for each commit's functions");
    }
};

BisectPlan bisect_plan(const BisectOptions& options, const Profile& profile) {
    Rule rule{.question = Question::verdict};
    rule.cpu_margin = parse_option("--margin", [&] { return parse_percent(options.margin, 0.1, 100); });
    rule.checks = options.checks ? parse_option("--checks", [&] { return parse_checks(*options.checks); })
                                 : all_checks();
    rule.ignored = parse_option("--ignore", [&] { return parse_ignored(options.ignore); });
    if (!looks_at(rule, CheckName::timing))
        throw UsageError{"bisect always follows CPU per request. Add timing to --checks."};
    // Over many commits a reply is bound to change, and its size with it.
    rule.ignored.insert(rule.ignored.end(), {Metric::bytes_per_reply, Metric::offered_bytes_per_reply});
    return {
        .building = options.building,
        .choice = options.job.selection.choice,
        .rule = rule_for(profile, rule),
        .comparing = {.max_time = options.max_time.parse(1s),
                      .counters = looks_at(rule, CheckName::counts) ? usual_counters(false) : CounterSet{},
                      .replies_may_differ = true,
                      .explains = !options.no_why,
                      .is_thorough = true}};
}

/// From the old end to the new, along first parents. An old end that lies off that line is followed by the
/// commit at which the line joins its history.
Line line_between(const Repository& repository, const Revisions& ends) {
    Line line = repository.first_parents(*ends.head, {ends.base});
    if (line.empty())
        throw UsageError{
            "the new end has no commit that the old one lacks. Give OLD..NEW, with the older one first."};
    if (const Line before = repository.parents(line.front()); !before.empty() && before.front() != ends.base)
        line.insert(line.begin(), before.front());
    line.insert(line.begin(), ends.base);
    return line;
}

ExitCode run_bisect(const BisectOptions& options) {
    std::vector<Profile> profiles = options.job.checked_profiles();
    if (profiles.size() > 1) throw UsageError{"bisect follows one profile at a time. Give --profile once."};
    Profile& profile = profiles.front();
    if (!profile.server || !profile.server->is_given())
        throw UsageError{
            "there is no server to search. Give --build CMD --server CMD, or a layerbench.toml with a "
            "[server]."};
    profile.server->build_first = false;  // Each commit is built in a checkout.
    BisectPlan plan = bisect_plan(options, profile);
    CheckoutBuilder builder;
    builder.lay_over(options.building.overlay(profile));
    plan.ends = builder.resolve(options.range);
    if (!plan.ends.head) plan.ends.head = builder.repository().resolve("HEAD");
    const Line line = line_between(builder.repository(), plan.ends);

    return exit_code_of(run_on_each("bisect", options.job, profiles, [&](Job& job, Launcher& launcher) {
        job.progress.set_scope("the ends");
        CommitProber prober{builder, plan, job, launcher};
        const Comparison ends = prober.compare_ends();
        Bisected found = bisect(line, ends, prober);
        History history = prober.finish(found.changes);
        history.commits = line.size() - 1;
        history.levels = std::move(found.levels);
        add_drift(ends, found.changes, history);
        job.result.changes = std::move(found.changes);
        job.result.history = std::move(history);
    }));
}

}  // namespace

Command bisect_command() {
    return {"bisect",
            "Which commits changed it?",
            "v1.2..main --build 'make shop' --server './shop --port {port}'",
            with_options(run_bisect),
            {"--build", "--server", "--with", "--path", "--html"}};
}

}  // namespace layerbench
