#include "base/errors.hpp"
#include "harness/analysis/ladder/ranking.hpp"
#include "harness/commands/job.hpp"
#include "harness/config/candidates.hpp"
#include "harness/config/values.hpp"
#include "harness/measure/ladder/contest.hpp"
#include "harness/system/building.hpp"
#include "harness/system/engine.hpp"

namespace layerbench {
namespace {

struct RankOptions {
    JobOptions job;
    std::vector<std::string> named;
    std::vector<std::string> varied;
    std::optional<std::string> build;
    std::optional<std::string> decide_by;
    std::optional<std::string> margin;
    MaxTimeFlag max_time;
    NoteFlags notes;

    void declare(Flags& flags) {
        flags.arguments("candidates", named, "NAME=CMD for each, unless --vary makes them");
        flags.repeatable("--vary", "NAME=A,B,C", varied,
                         "A candidate for each value of {NAME} in --server and --build; repeatable");
        flags.text("--build", "CMD", build,
                   "Builds the server; one that varies runs in a copy of the folder");
        job.declare_workload(flags);
        flags.text("--decide-by", "METRIC", decide_by,
                   "cpu, throughput, latency, p99, allocations, syscalls or memory (cpu)");
        flags.text("--margin", "PERCENT", margin, "Candidates that differ by less share a place (2% in CPU)");
        max_time.declare(flags, "Longest time to measure each profile");
        notes.declare(flags);
        job.declare_strict(flags);
    }
};

Rule ranking_rule(const RankOptions& options) {
    Rule rule{.question = Question::ranking};
    if (options.decide_by) {
        rule.decide_by = parse_option("--decide-by", [&] {
            const Metric metric = parse_voting_metric(*options.decide_by);
            const bool is_rotated = metric->timed == Timed::in_laps || metric->timed == Timed::in_life;
            if (!is_rotated && !metric.is_count() && metric != Metric::resident_bytes)
                throw BadValue{"must be a timing, a count or memory. Use compare for the other checks."};
            return metric;
        });
    }
    const Metric metric = ranked_metric(rule);
    if (options.margin && !metric.is_timing())
        throw UsageError{"--margin is for timings. Leave it out with this --decide-by."};
    rule.cpu_margin = options.margin
                          ? parse_option("--margin", [&] { return parse_percent(*options.margin, 0.1, 100); })
                      : metric.is_timing() ? std::max(default_margin, metric->margin)
                                           : default_margin;
    return rule;
}

/// The servers get as many CPUs as the candidate with the most threads has threads.
std::vector<Candidate> candidates_for(const RankOptions& options, Profile& profile) {
    if (!options.named.empty() && (!options.varied.empty() || options.job.selection.choice.server))
        throw UsageError{
            "NAME=CMD names each candidate, so --server and --vary have no part. Drop one or the other."};
    ServerSpec shared = profile.server.value_or(ServerSpec{});
    if (!options.varied.empty() && !shared.is_given())
        throw UsageError{"--vary needs a command to fill in. Give --server CMD."};
    shared.build = options.build.value_or(shared.build);
    std::vector<Candidate> candidates = options.varied.empty() ? named_candidates(options.named, shared)
                                                               : varied_candidates(options.varied, shared);
    const bool builds_differ = std::ranges::count(candidates, shared.build, [](const Candidate& each) {
                                   return each.server.build;
                               }) == 0;
    shared.build_first = !builds_differ && (shared.build_first || options.build);
    profile.server = shared;
    for (const Candidate& each : candidates) {
        if (each.values.contains("threads"))
            profile.load.threads =
                std::max<unsigned>(profile.load.threads, std::stoi(each.values.at("threads")));
    }
    return candidates;
}

/// Builds that differ, each in its own copy of the working folder, so that none replaces another's files.
class VariedBuilds {
public:
    /// Makes the subject run in the copy that its build made.
    void move_in(Subject& subject, Progress& progress) {
        const fs::path here = fs::current_path();
        const auto [known, is_new] = folders_.try_emplace(subject.spec.build);
        fs::path& copy = known->second;
        if (is_new) copy = copy_for_build(here, scratch_.path() / std::to_string(folders_.size()));
        if (is_new || subject.spec.is_image()) {  // A tag holds only what was built last.
            progress.stage("building " + subject.name);
            // Outside git the copy has what the user built, which make would take to be up to date.
            run_build({subject.spec.build,
                       copy,
                       copy,
                       subject.name,
                       subject.name,
                       "It ran in a copy of the working folder.",
                       {{"MAKEFLAGS", "-B"}}});
        }
        if (subject.spec.is_image()) pin(subject.spec.image, subject.placeholders);
        subject.placeholders["checkout"] = copy;
        if (is_within(subject.spec.folder, here))
            subject.spec.folder = copy / fs::relative(subject.spec.folder, here);
    }

private:
    ScratchDir scratch_;
    std::map<std::string, fs::path> folders_;
};

ExitCode run_rank(const RankOptions& options) {
    std::vector<Profile> profiles = options.job.checked_profiles();
    const Rule rule = ranking_rule(options);
    const Duration max_time = options.max_time.parse(1s);
    std::map<std::string, std::vector<Candidate>> candidates;
    for (Profile& profile : profiles) {
        candidates[profile.name] = candidates_for(options, profile);
        check_profile(profile);
    }
    VariedBuilds builds;
    const auto began = fs::file_time_type::clock::now();
    const auto measure = [&](Job& job, Launcher& launcher) {
        const Profile& profile = launcher.setup().profile;
        std::vector<Subject> subjects;
        for (const Candidate& each : candidates.at(profile.name)) {
            add_secrets_of(each.server, job.secrets);
            Subject& subject =
                subjects.emplace_back(Subject{each.name, each.server, each.server.label(), each.values});
            if (each.server.build != profile.server->build) builds.move_in(subject, job.progress);
        }
        job.add(measure_candidates(launcher, std::move(subjects), rule, began, max_time, job.progress,
                                   job.random),
                rule);
    };
    return exit_code_of(run_on_each("rank", options.job, profiles, measure, journal_keeping(options.notes)));
}

}  // namespace

Command rank_command() {
    return {"rank",
            "Which of these is best?",
            "--server './shop --port {port} --buffer {size}' --vary size=4096,65536",
            with_options(run_rank),
            {"--server", "--vary", "--build", "--path", "--decide-by"}};
}

}  // namespace layerbench
