#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/commands/job.hpp"
#include "harness/measure/ladder_subjects.hpp"
#include "harness/measure/parity.hpp"
#include "harness/measure/profiling.hpp"

namespace layerbench {
namespace {

struct HotspotsOptions {
    JobOptions job;
    std::optional<std::string> base;
    bool allow_different_reply = false;
    std::vector<std::string> rules;
    std::optional<std::string> folded;
    std::string stacks = "dwarf";

    void declare(Flags& flags) {
        job.declare_subject(flags);
        flags.text("--base", "CMD", base, "An earlier version, to show which buckets changed");
        declare_allow_different_reply(flags, allow_different_reply);
        flags.repeatable("--rules", "FILE", rules, "Rules that come before the bundled ones; repeatable");
        const Flag to_fold =
            flags.text("--folded", "FILE", folded, "Also write folded stacks, for a flame graph");
        flags.text("--stacks", "TEXT", stacks, "How to unwind them; fp needs frame pointers (dwarf)")
            .choices({"dwarf", "fp"})
            .needs(to_fold);
    }

    [[nodiscard]] Unwinding unwinding() const {
        return !folded ? Unwinding::none : stacks == "fp" ? Unwinding::frame_pointers : Unwinding::dwarf;
    }
};

/// The subject alone, or base and then head.
std::vector<Subject> profiled_subjects(Launcher& launcher, const HotspotsOptions& options,
                                       Progress& progress) {
    if (!options.base) return {examined_subject(launcher, progress)};
    auto [base, head] = examine_with_base(launcher, *options.base, progress);
    require_same_work(launcher, base, head, options.allow_different_reply);
    return {base, head};
}

RunSamples sample_cpu(Launcher& launcher, const BucketRules& rules, const HotspotsOptions& options,
                      Progress& progress) {
    const std::vector<Subject> subjects = profiled_subjects(launcher, options, progress);
    RunSamples samples = empty_samples(launcher.setup(), {&subjects.front()});
    if (options.base) samples.servers.push_back(describe(subjects.back()));
    samples.conditions.offer(launcher.setup().profile.load.rate, launcher.setup().profile.load.arrivals);
    try {
        const PerfSetup perf = choose_perf_setup(options.unwinding());
        const std::vector<ProfiledRounds> sides = profile_subjects(launcher, subjects, perf, progress);
        for (std::size_t side = 0; side < sides.size(); ++side) {
            samples.servers[side].cpu_samples = samples_by_function(sides[side], rules, perf.sees_kernel);
            samples.servers[side].cpu_samples->event = perf.event;
        }
        if (options.base) samples.comparisons = {{subjects[0].name, subjects[1].name}};
        if (options.folded) write_atomically(*options.folded, folded_rounds(sides));
    } catch (const PerfUnavailable& why) {
        for (ServerSamples& server : samples.servers)
            server.cpu_samples = CpuSamples{.unavailable = why.what()};
    }
    return samples;
}

ExitCode run_hotspots(const HotspotsOptions& options) {
    const auto profiles = options.job.checked_profiles();
    if (options.base && trimmed(*options.base).empty())
        throw UsageError{"--base is empty. Give the command that starts it."};
    if (options.folded && profiles.size() > 1)
        throw UsageError{"--folded holds one profile's stacks. Give a single --profile."};
    if (options.folded) require_writable(*options.folded);
    const BucketRules rules{options.rules};
    return exit_code_of(run_on_each("hotspots", options.job, profiles, [&](Job& job, Launcher& launcher) {
        job.add(sample_cpu(launcher, rules, options, job.progress));
    }));
}

}  // namespace

Command hotspots_command() {
    return {"hotspots", "A CPU profile, in buckets that say what to try",
            "--base './shop-old --port {port}' --server './shop --port {port}'", with_options(run_hotspots)};
}

}  // namespace layerbench
