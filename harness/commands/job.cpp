#include "harness/commands/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "harness/render/colour.hpp"
#include "harness/render/markdown.hpp"
#include "harness/render/text.hpp"
#include "harness/report/html.hpp"
#include "harness/result/json.hpp"
#include "harness/system/host.hpp"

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

}  // namespace

std::vector<Profile> checked_profiles(const Options& options) {
    std::vector<Profile> profiles = select_profiles(options.selection);
    for (const Profile& profile : profiles) Bench::check(profile);
    if (options.json) require_writable(*options.json);
    if (options.html) require_writable(*options.html);
    return profiles;
}

Result run_job(const std::string& command, const Options& options, const std::vector<Profile>& profiles,
               const std::function<void(Job&)>& measure) {
    const auto started = Clock::now();
    const std::uint64_t seed = std::random_device{}();
    Job job{.result = {.command = command,
                       .started_at = timestamp_now(),
                       .seed = seed,
                       .host = describe_host(),
                       .toolchain = describe_toolchain()},
            .random = std::mt19937_64{seed}};
    Result& result = job.result;
    for (const Profile& profile : profiles) to_wire(profile.request, job.secrets);
    const Presence presence;
    look_for_other_harnesses(result);
    try {
        measure(job);
    } catch (const InvalidRun& invalid) {
        Problem& problem = result.problems.emplace_back(invalid.problem);
        // A build runs before there is a Bench to do this.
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
        if (options.json) write_atomically(*options.json, to_json(result));
        if (options.html) write_atomically(*options.html, render_html(result));
        const char* summary = std::getenv("GITHUB_STEP_SUMMARY");
        if (summary != nullptr && *summary != '\0') append_to_file(summary, render_markdown(result));
    } catch (const std::system_error&) {
        unsaved = std::current_exception();
    }
    print(for_standard_output(render_text(result), result));
    std::cerr << render_failure(result);
    if (unsaved) std::rethrow_exception(unsaved);
    return std::move(result);
}

ExitCode exit_code_of(const Result& result, bool strict) {
    if (!result.valid) return ExitCode::invalid;
    if (result.verdict == Verdict::worse || result.verdict == Verdict::mixed) return ExitCode::worse;
    return strict && result.verdict == Verdict::inconclusive ? ExitCode::inconclusive : ExitCode::ok;
}

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw_errno("cannot write to standard output");
    }
}

}  // namespace layerbench
