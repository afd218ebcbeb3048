#include "harness/measure/ladder/ladder.hpp"

#include "base/errors.hpp"
#include "harness/commands/job.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

struct LadderOptions {
    JobOptions job;
    bool quick = false;
    bool why = false;
    bool instructions = false;

    void declare(Flags& flags) {
        job.declare_subject(flags);
        job.declare_rungs(flags);
        flags.text("--ceiling", "NAME", job.selection.ceiling,
                   "The rung that the others are compared with (beast)");
        job.declare_remote(flags);
        flags.toggle("--quick", quick, "Layers and counts, without the turns under wrk");
        flags.toggle("--why", why,
                     "With --quick: still name the functions in each step, and the kernel's work");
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
    for (const Profile& profile : profiles) {
        options.quick ? check_needs_no_turns(profile) : check_generator(profile);
        parse_option("the ceiling", [&] { check_ceiling(profile); });
    }
    LoadSources sources;
    const LadderPlan plan{.for_turns = options.quick ? nullptr : &sources,
                          .counters = usual_counters(options.instructions),
                          .explains = options.why || !options.quick};
    return exit_code_of(run_on_each("ladder", options.job, profiles, [&](Job& job, Launcher& launcher) {
        job.add(measure_ladder(launcher, plan, job.progress, job.random), {.question = Question::layers});
    }));
}

}  // namespace

Command ladder_command() {
    return {"ladder",
            "What each layer costs, yours included",
            "--server './shop --port {port}' --path /items",
            with_options(run_ladder),
            {"--server", "--image", "--path", "--rung", "--quick", "--html"}};
}

}  // namespace layerbench
