#include "base/errors.hpp"
#include "harness/commands/job.hpp"
#include "harness/commands/sides.hpp"
#include "harness/config/acceptance.hpp"
#include "harness/config/values.hpp"
#include "harness/measure/rotations/comparing.hpp"
#include "harness/measure/rotations/settling.hpp"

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
    NoteFlags notes;
    bool instructions = false;
    bool no_why = false;
    bool all_profiles = false;

    void declare(Flags& flags) {
        sides.declare(flags);
        job.declare_workload(flags);
        flags.toggle("--all-profiles", all_profiles, "Compare every profile of layerbench.toml");
        flags.text("--margin", "PERCENT", margin, "The least change in CPU that matters (2%)");
        max_time.declare(flags, "Longest time to measure each profile");
        flags.text(
            "--checks", "LIST", checks,
            "What to look at: timing,counts,memory,connections,ageing,stalls,streams,clients,scaling (all)");
        flags.repeatable("--ignore", "METRIC", ignore,
                         "A metric or a check to show, but give no vote; repeatable");
        flags.text("--age", "TIME", age,
                   "How long one pair lives on under load, on top of --max-time (a tenth of that; 30s before "
                   "a better)");
        flags.text("--decide-by", "METRIC", decide_by,
                   "Settles a mixed verdict: cpu, throughput, latency, p99, ...");
        declare_allow_different_reply(flags, allow_different_reply);
        notes.declare(flags);
        declare_instructions(flags, instructions);
        job.declare_strict(flags);
        flags.toggle("--no-why", no_why,
                     "Do not look for the cause of a change, which takes up to 15 s more");
    }
};

std::optional<Duration> age_from(const CompareOptions& options) {
    if (!options.age) return std::nullopt;
    return parse_option("--age", [&] { return parse_duration(*options.age, 1s, 24h); });
}

Rule rule_from(const CompareOptions& options, std::size_t profiles) {
    Rule rule{.question = Question::verdict, .comparisons = profiles};
    rule.cpu_margin = parse_option("--margin", [&] { return parse_percent(options.margin, 0.1, 100); });
    if (options.notes.note) rule.meant_to_help = true;
    rule.layouts = options.sides.parsed_layouts();
    if (options.decide_by)
        rule.decide_by = parse_option("--decide-by", [&] { return parse_voting_metric(*options.decide_by); });
    rule.checks = options.checks ? parse_option("--checks", [&] { return parse_checks(*options.checks); })
                                 : all_checks();
    rule.ignored = parse_option("--ignore", [&] { return parse_ignored(options.ignore); });
    // Replies that may differ may differ in size.
    for (const Metric size : {Metric::bytes_per_reply, Metric::offered_bytes_per_reply}) {
        if (options.allow_different_reply && rule.decide_by != size &&
            std::ranges::count(rule.ignored, size) == 0)
            rule.ignored.push_back(size);
    }
    if (std::ranges::is_permutation(rule.checks, all_checks()))
        rule.least_age_s = seconds(age_from(options).value_or(usual_old_age));
    if (rule.decide_by && std::ranges::count(rule.ignored, *rule.decide_by) > 0)
        throw UsageError{
            "--decide-by names a metric that --ignore takes the vote from. Leave out one of the two."};
    return rule;
}

ComparePlan plan_from(const CompareOptions& options, const Rule& rule) {
    ComparePlan plan{.max_time = options.max_time.parse(1s),
                     .age = age_from(options),
                     .replies_may_differ = options.allow_different_reply,
                     .explains = !options.no_why};
    if (plan.age) {
        if (std::ranges::none_of(metrics_of(rule.checks),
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

void compare_sides(Job& job, Launcher& launcher, const Sides& sides, const Rule& rule, ComparePlan plan) {
    launcher.dependencies_of(sides.subject(Side::head));
    const auto started = Clock::now();
    if (sides.servers_differ())
        launcher.problems().note(
            ProblemCode::adjusted, {},
            "The revisions differ in [server], and each was built and run as its own says.");
    job.progress.stage("checking the servers");
    const auto examined = [&](Side side, unsigned events) {
        Subject subject = sides.subject(side);
        subject.events = events;
        examine_side(launcher, subject, plan, started);
        sides.check_program(subject, launcher.problems());
        return subject;
    };
    const Subject base = examined(Side::base, 0);
    const Subject head = examined(Side::head, base.events);
    const auto is_explained = [](const Run& run) { return run.comparisons.front().why.has_value(); };
    plan.explains = plan.explains && std::ranges::none_of(job.result.runs, is_explained);
    job.add(compare_subjects(launcher, base, head, rule, plan, started, job.progress, job.random), rule);
}

std::vector<Profile> profiles_to_compare(const CompareOptions& options) {
    if (!options.all_profiles) return options.job.checked_profiles();
    JobOptions job = options.job;
    if (!job.selection.profiles.empty())
        throw UsageError{"--all-profiles takes the place of --profile. Drop one of the two."};
    job.selection.profiles = project_profile_names();
    std::vector<Profile> profiles = job.checked_profiles();
    // A top level may hold no more than what the named profiles share.
    const Profile& top = profiles.front();
    if (profiles.size() > 1 && !options.sides.base && (!top.server || !top.server->is_given()))
        profiles.erase(profiles.begin());
    return profiles;
}

/// A change that adds a route may add a profile for it, which base cannot serve.
void compare_profile(Job& job, Sides& sides, Profile profile, const Rule& rule, const ComparePlan& plan,
                     bool may_be_left_out) {
    try {
        sides.prepare(profile, job.progress);
        profile.server = sides.subject(Side::base).spec;  // Its dependencies go by what it names.
        // The sides' own commands may name secrets that the profile's does not.
        for (const Side side : {Side::base, Side::head})
            add_secrets_of(sides.subject(side).spec, job.secrets);
        add_secrets_of(sides.subject(Side::head).dependencies.value(), job.secrets);
        job.with_launcher(profile, [&](Launcher& launcher) {
            compare_sides(job, launcher, sides, rule_for(profile, rule), plan);
        });
    } catch (const InvalidRun& invalid) {
        if (!may_be_left_out || invalid.problem.server != name_of(Side::base) || !sides.profile_is_new())
            throw;
        job.result.problems.push_back(
            {.code = ProblemCode::adjusted,
             .message = "The profile " + profile.name +
                        " is new, and base cannot serve it, so it was not compared."});
    }
}

ExitCode run_compare(const CompareOptions& options) {
    auto profiles = profiles_to_compare(options);
    Rule rule = rule_from(options, profiles.size());
    ComparePlan plan = plan_from(options, rule);
    Sides sides{options.sides, options.job.selection.choice, profiles};
    std::vector<Problem> unread_trailers;
    rule.accepted = read_acceptances(sides.trailers(acceptance_trailer), unread_trailers);
    plan.is_thorough = !rule.accepted.empty();  // A loss that is accepted must not hide another.
    for (Profile& profile : profiles) {
        if (sides.come_from_git())
            profile.server->build_first = false;  // Each side is built in its checkout.
    }
    const auto measure = [&](Job& job) {
        std::ranges::copy(unread_trailers, std::back_inserter(job.result.problems));
        for (const Profile& profile : profiles) {
            const bool is_last_hope = job.result.runs.empty() && &profile == &profiles.back();
            compare_profile(job, sides, profile, rule, plan, options.all_profiles && !is_last_hope);
        }
    };
    return exit_code_of(run_job("compare", options.job, profiles, measure, journal_keeping(options.notes)));
}

}  // namespace

Command compare_command() {
    return {"compare",
            "Did the change help?",
            "--git main.. --build 'make shop' --server './shop --port {port}'",
            with_options(run_compare),
            {"--git", "--build", "--server", "--base", "--head", "--path", "--margin", "--note"}};
}

}  // namespace layerbench
