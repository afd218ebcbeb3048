#include "harness/measure/ladder/ladder.hpp"

#include "base/errors.hpp"
#include "harness/commands/job.hpp"

namespace layerbench {
namespace {

struct LadderOptions {
    JobOptions job;
    bool quick = false;
    bool instructions = false;

    void declare(Flags& flags) {
        job.declare_subject(flags);
        job.declare_remote(flags);
        flags.toggle("--quick", quick, "Layers and counts, without the turns under wrk");
        declare_instructions(flags, instructions);
    }
};

void check_needs_no_turns(const Profile& profile) {
    if (profile.load.rate)
        throw UsageError{
            "a fixed rate applies to the turns, and --quick takes none. Leave out one of the two."};
    if (!profile.load.via.empty())
        throw UsageError{
            "--load-via applies to the turns, and --quick takes none. Leave out one of the two."};
}

ExitCode run_ladder(const LadderOptions& options) {
    const auto profiles = options.job.checked_profiles();
    for (const Profile& profile : profiles)
        options.quick ? check_needs_no_turns(profile) : check_generator(profile);
    LoadSources sources;
    return exit_code_of(run_on_each("ladder", options.job, profiles, [&](Job& job, Launcher& launcher) {
        job.add(measure_ladder(launcher, options.quick ? nullptr : &sources,
                               usual_counters(options.instructions), job.progress, job.random),
                {.question = Question::layers});
    }));
}

}  // namespace

Command ladder_command() {
    return {"ladder", "What each layer costs, against the raw-Beast ceiling",
            "--server './shop --port {port}' --path /items", with_options(run_ladder)};
}

}  // namespace layerbench
