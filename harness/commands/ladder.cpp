#include "harness/measure/ladder.hpp"

#include "harness/commands/job.hpp"

namespace layerbench {
namespace {

struct LadderOptions {
    JobOptions job;
    bool instructions = false;

    void declare(Flags& flags) {
        job.declare_subject(flags);
        job.declare_remote(flags);
        declare_instructions(flags, instructions);
    }
};

ExitCode run_ladder(const LadderOptions& options) {
    const auto profiles = options.job.checked_profiles();
    for (const Profile& profile : profiles) check_generator(profile);
    LoadSources sources;
    return exit_code_of(run_on_each("ladder", options.job, profiles, [&](Job& job, Launcher& launcher) {
        job.add(
            measure_ladder(launcher, sources, usual_counters(options.instructions), job.progress, job.random),
            {.question = Question::layers});
    }));
}

}  // namespace

Command ladder_command() {
    return {"ladder", "What each layer costs, against the raw-Beast ceiling",
            "--server './shop --port {port}' --path /items", with_options(run_ladder)};
}

}  // namespace layerbench
