#include "base/errors.hpp"
#include "harness/commands/job.hpp"
#include "harness/measure/ladder/ladder_subjects.hpp"
#include "harness/measure/profile/own_costs.hpp"
#include "harness/measure/profile/profiling.hpp"
#include "harness/measure/rotations/parity.hpp"

namespace layerbench {
namespace {

struct HotspotsOptions {
    JobOptions job;
    std::optional<std::string> base;
    bool allow_different_reply = false;
    std::vector<std::string> rules;
    std::optional<std::string> folded;
    std::string stacks = "dwarf";
    bool off_cpu = false;

    void declare(Flags& flags) {
        job.declare_subject(flags);
        declare_side(flags, "--base", base, "An earlier version, to show which buckets changed");
        declare_allow_different_reply(flags, allow_different_reply);
        flags.repeatable("--rules", "FILE", rules, "Rules that come before the bundled ones; repeatable");
        flags.toggle("--off-cpu", off_cpu, "Rank where requests wait, in place of where they compute");
        flags.text("--folded", "FILE", folded, "Also write folded stacks, for other tools' flame graphs");
        flags.text("--stacks", "TEXT", stacks, "How to unwind stacks; fp needs frame pointers (dwarf)")
            .choices({"dwarf", "fp"});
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

RunSamples take_profile(Launcher& launcher, const BucketRules& rules, const HotspotsOptions& options,
                        Progress& progress) {
    const std::vector<Subject> subjects = profiled_subjects(launcher, options, progress);
    RunSamples samples = empty_samples(launcher.setup(), {&subjects.front()});
    if (options.base) samples.servers.push_back(describe(subjects.back()));
    const LoadSpec& load = launcher.setup().profile.load;
    samples.conditions.offer(load.rate, load.arrivals);
    const CostBasis basis = options.off_cpu ? CostBasis::waiting : CostBasis::cpu;
    try {
        const PerfSetup perf =
            choose_perf_setup(options.stacks == "fp" ? Unwinding::frame_pointers : Unwinding::dwarf);
        const std::vector<ProfiledRounds> sides =
            profile_subjects(launcher, subjects, {basis, perf, load.repeats, load.duration}, progress);
        for (std::size_t side = 0; side < sides.size(); ++side) {
            samples.servers[side].own_costs[basis] = own_costs_in(sides[side], basis);
            if (options.off_cpu) continue;
            CpuSamples& cpu = samples.servers[side].cpu_samples.emplace(
                samples_by_function(sides[side], rules, perf.sees_kernel));
            cpu.event = perf.event;
            cpu.kernel_shares = kernel_shares_in(sides[side]);
            cpu.flame = flame_of(sides[side]);
        }
        if (options.base) samples.comparisons = {{subjects[0].name, subjects[1].name}};
        if (options.folded) write_atomically(*options.folded, folded_rounds(sides));
    } catch (const PerfUnavailable& why) {
        for (ServerSamples& server : samples.servers) {
            server.own_costs[basis].unavailable = why.what();
            if (!options.off_cpu) server.cpu_samples = CpuSamples{.unavailable = why.what()};
        }
    }
    return samples;
}

ExitCode run_hotspots(const HotspotsOptions& options) {
    const auto profiles = options.job.checked_profiles();
    refuse_empty_base(options.base);
    if (options.folded && profiles.size() > 1)
        throw UsageError{"--folded holds one profile's stacks. Give a single --profile."};
    if (options.folded && options.off_cpu)
        throw UsageError{"--folded writes samples of the CPU, and --off-cpu takes none. Use one of the two."};
    if (options.folded) require_writable(*options.folded);
    const BucketRules rules{options.rules};
    if (options.folded) require_no_input(*options.folded, "--folded");
    return exit_code_of(run_on_each("hotspots", options.job, profiles, [&](Job& job, Launcher& launcher) {
        job.add(take_profile(launcher, rules, options, job.progress));
    }));
}

}  // namespace

Command hotspots_command() {
    return {"hotspots",
            "Which of your functions and lines take the CPU, or wait",
            "--base './shop-old --port {port}' --server './shop --port {port}'",
            with_options(run_hotspots),
            {"--server", "--path", "--base", "--html"}};
}

}  // namespace layerbench
