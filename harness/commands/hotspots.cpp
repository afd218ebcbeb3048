#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/commands/job.hpp"
#include "harness/hotspots/profiling.hpp"
#include "harness/trial/examine.hpp"
#include "harness/trial/parity.hpp"
#include "harness/trial/rungs.hpp"

namespace layerbench {
namespace {

using Rounds = std::vector<ProfiledRound>;

/// The subject alone, or base and then head.
std::vector<Subject> profiled_subjects(const Bench& bench, const Options& options) {
    std::vector<Subject> subjects{subject_of(bench.profile)};
    if (options.base) {
        subjects[0].name = "head";
        Subject base{
            .name = "base", .spec = bench.profile.server.value_or(ServerSpec{}), .label = *options.base};
        base.spec.command = *options.base;
        base.spec.running_at.reset();
        subjects.insert(subjects.begin(), base);
    }
    bench.stage("checking the servers");
    for (Subject& subject : subjects) examine(bench, subject);
    options.base ? require_same_work(bench, subjects[0], subjects[1], options.allow_different_reply)
                 : note_trouble(bench, subjects[0]);
    return subjects;
}

void write_folded(const std::string& file, const std::vector<Rounds>& sides) {
    std::vector<ProfiledRound> sums(sides.size());
    for (std::size_t side = 0; side < sides.size(); ++side) {
        for (const ProfiledRound& round : sides[side]) {
            sums[side].requests += round.requests;
            for (const auto& [stack, weight] : round.samples)
                sums[side].samples[stack].samples += weight.samples;
        }
    }
    const double same_requests =
        static_cast<double>(sums.back().requests) / static_cast<double>(sums.front().requests);
    write_atomically(file, folded_stacks(sums.back().samples,
                                         sums.size() > 1 ? &sums.front().samples : nullptr, same_requests));
}

void take_profiles(const Bench& bench, const std::vector<Subject>& subjects, const BucketRules& rules,
                   const Options& options, Run& run) {
    const PerfSetup setup = choose_perf_setup(!options.folded          ? Unwinding::none
                                              : options.stacks == "fp" ? Unwinding::frame_pointers
                                                                       : Unwinding::dwarf);
    const LoadSpec& load = bench.profile.load;
    bench.stage("profiling with " + setup.event);
    bench.job.progress.expect((load.duration + 700ms) * load.repeats * subjects.size());
    std::vector<Rounds> sides(subjects.size());
    for (unsigned round = 1; round <= load.repeats; ++round) {
        bench.job.progress.detail(fmt::format("round {} of {}", round, load.repeats));
        Rounds taken = profile_round(bench, subjects, setup);
        for (std::size_t side = 0; side < sides.size(); ++side) sides[side].push_back(std::move(taken[side]));
    }
    for (std::size_t side = 0; side < sides.size(); ++side) {
        run.servers[side].hotspots = sort_into_buckets(sides[side], rules, setup.sees_kernel);
        run.servers[side].hotspots->event = setup.event;
    }
    if (options.base) {
        run.comparisons.push_back(
            {.base = "base",
             .head = "head",
             .bucket_changes = bucket_changes(*run.servers[0].hotspots, *run.servers[1].hotspots)});
    }
    if (options.folded) write_folded(*options.folded, sides);
}

Run find_hotspots(const Bench& bench, const BucketRules& rules, const Options& options) {
    const std::vector<Subject> subjects = profiled_subjects(bench, options);
    Run run{.profile = bench.profile.name, .conditions = bench.conditions()};
    run.conditions.rate_per_second = bench.profile.load.rate;
    for (const Subject& subject : subjects) run.servers.push_back(describe(subject));
    try {
        take_profiles(bench, subjects, rules, options, run);
    } catch (const PerfUnavailable& why) {
        for (ServerResult& server : run.servers) server.hotspots = Hotspots{.unavailable = why.what()};
    }
    return run;
}

}  // namespace

ExitCode hotspots_command(const Options& options) {
    const auto profiles = checked_profiles(options);
    if (options.base && trimmed(*options.base).empty())
        throw UsageError{"--base is empty. Give the command that starts it."};
    if (options.folded && profiles.size() > 1)
        throw UsageError{"--folded holds one profile's stacks. Give a single --profile."};
    if (options.folded) require_writable(*options.folded);
    const BucketRules rules{options.rules};
    const Result result = run_job("hotspots", options, profiles, [&](Job& job) {
        for (const Profile& profile : profiles)
            job.result.runs.push_back(find_hotspots(Bench{profile, job}, rules, options));
    });
    return exit_code_of(result, false);
}

}  // namespace layerbench
