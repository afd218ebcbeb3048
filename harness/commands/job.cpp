#include "harness/commands/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "harness/analysis/analyse.hpp"
#include "harness/config/journal_file.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/config/routes.hpp"
#include "harness/config/sweep.hpp"
#include "harness/model/problem.hpp"
#include "harness/model/rungs.hpp"
#include "harness/output/colour.hpp"
#include "harness/output/html.hpp"
#include "harness/output/journal.hpp"
#include "harness/output/json.hpp"
#include "harness/output/markdown.hpp"
#include "harness/output/text.hpp"
#include "harness/system/building.hpp"
#include "harness/system/host.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

void look_for_other_harnesses(Result& result) {
    const auto others = Presence::others();
    if (others.empty()) return;
    add_problem(
        result.problems,
        {ProblemCode::other_harness,
         {},
         {},
         fmt::format(
             "Another layerbench (process {}) was measuring on this host, and the two compete for CPUs. "
             "Run one at a time.",
             fmt::join(others, ", "))});
}

void protect_inputs(const JobOptions& options, const std::vector<Profile>& profiles) {
    for (const Profile& profile : profiles) {
        if (profile.server && profile.server->template_file) note_input(*profile.server->template_file);
    }
    if (options.json) require_no_input(*options.json, "--json");
    if (options.json) note_input(*options.json);
    if (options.html) require_no_input(*options.html, "--html");
}

void build_first(const std::vector<Profile>& profiles, Progress& progress) {
    std::set<std::string> done;
    const auto build = [&](const ServerSpec& server, const std::string& name, const char* title) {
        if (!server.build_first || !done.insert(server.build).second) return;
        progress.stage("building");
        run_build(
            {server.build, ".", fs::current_path(), name, title, "Mend it, or its build in the profile."});
    };
    for (const Profile& profile : profiles) {
        if (profile.server) build(*profile.server, subject_name(), "the server");
        for (const RungSpec& rung : profile.rungs) build(server_of_rung(rung, profile), rung.name, "a rung");
    }
}

}  // namespace

void Job::with_launcher(const Profile& profile, const std::function<void(Launcher&)>& measure) {
    const Setup setup = Setup::of(profile, secrets);
    ProblemLog problems{result.problems, profile, secrets};
    pin_harness(setup.cpus.load);
    progress.set_scope(profile.name + (profile.point.empty() ? "" : " at " + describe_point(profile.point)));
    Launcher launcher{setup, problems, progress};
    measure(launcher);
    progress.set_scope({});
}

void Job::add(const RunSamples& samples, const Rule& rule) {
    add_analysis(result, analyse(samples, rule));
}

Keeping journal_keeping(const NoteFlags& notes) {
    if (!notes.note) return {};
    require_writable(notes.journal.file);
    read_journal(notes.journal.file);
    note_input(notes.journal.file);
    return [notes](const Result& found) {
        append_to_journal(notes.journal.file, experiment_of(found, *notes.note));
    };
}

Result run_job(const std::string& command, const JobOptions& options, const std::vector<Profile>& profiles,
               const std::function<void(Job&)>& measure, const Keeping& keep) {
    protect_inputs(options, profiles);
    const auto started = Clock::now();
    const std::uint64_t seed = std::random_device{}();
    Job job{.result = {.command = command,
                       .strict = options.strict,
                       .started_at = timestamp_now(),
                       .seed = seed,
                       .host = describe_host(),
                       .toolchain = describe_toolchain()},
            .random = std::mt19937_64{seed}};
    Result& result = job.result;
    for (const Profile& profile : profiles) {
        const Traffic traffic = traffic_of(profile);
        check_names(traffic);
        to_wire(traffic, job.secrets);
    }
    const Presence presence;
    look_for_other_harnesses(result);
    try {
        build_first(profiles, job.progress);
        measure(job);
    } catch (const InvalidRun& invalid) {
        Problem& problem = result.problems.emplace_back(invalid.problem);
        // A build runs before there is a ProblemLog to do this.
        if (problem.code == ProblemCode::build_failed) problem.output = job.secrets.redact(problem.output);
    }
    look_for_other_harnesses(result);
    result.valid = std::ranges::none_of(result.problems, invalidates, &Problem::code);
    if (!result.valid) result.verdict.reset();
    result.elapsed_s = seconds(Clock::now() - started);
    result.harness_peak_bytes = peak_memory_bytes();

    // The result reaches whichever of its outputs can take it.
    job.progress.clear();
    std::exception_ptr unsaved;
    try {
        if (keep) keep(result);
    } catch (const std::runtime_error&) {
        unsaved = std::current_exception();
    }
    try {
        if (options.json) write_atomically(*options.json, to_json(result));
        if (options.html) write_atomically(*options.html, render_html(result));
        const char* summary = std::getenv("GITHUB_STEP_SUMMARY");
        if (summary != nullptr && *summary != '\0') append_to_file(summary, render_markdown(result));
    } catch (const std::system_error&) {
        unsaved = std::current_exception();
    }
    print(terminal_text(result));
    std::cerr << render_failure(result);
    if (unsaved) std::rethrow_exception(unsaved);
    return std::move(result);
}

Result run_on_each(const std::string& command, const JobOptions& options,
                   const std::vector<Profile>& profiles, const std::function<void(Job&, Launcher&)>& measure,
                   const Keeping& keep) {
    return run_job(
        command, options, profiles,
        [&](Job& job) {
            for (const Profile& profile : profiles)
                job.with_launcher(profile, [&](Launcher& launcher) { measure(job, launcher); });
        },
        keep);
}

ExitCode exit_code_of(const Result& result) {
    if (!result.valid) return ExitCode::invalid;
    if (is_rejected(result)) return ExitCode::worse;
    const auto is_open = [](const Run& run) {
        return std::ranges::count(run.comparisons, Verdict::inconclusive, &Comparison::verdict) > 0 ||
               !std::ranges::all_of(run.ranking, &Placing::settled);
    };
    const bool any_is_open =
        result.verdict == Verdict::inconclusive || std::ranges::any_of(result.runs, is_open);
    const bool is_unsettled = could_be_far_worse(result) || (result.strict && any_is_open);
    return is_unsettled ? ExitCode::inconclusive : ExitCode::ok;
}

std::string terminal_text(const Result& result) {
    return takes_colour() ? with_coloured_verdict(render_text(result), result) : render_text(result);
}

}  // namespace layerbench
