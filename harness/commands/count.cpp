#include "harness/commands/job.hpp"
#include "harness/measure/counts/counting.hpp"
#include "harness/measure/ladder/ladder_subjects.hpp"

namespace layerbench {
namespace {

struct CountOptions {
    JobOptions job;
    bool sites = false;

    void declare(Flags& flags) {
        job.declare_subject(flags);
        flags.toggle("--sites", sites, "List where the allocations come from");
    }
};

ExitCode run_count(const CountOptions& options) {
    const auto profiles = options.job.checked_profiles();
    return exit_code_of(run_on_each("count", options.job, profiles, [&](Job& job, Launcher& launcher) {
        const Subject subject = examined_subject(launcher, job.progress);
        RunSamples samples = empty_samples(launcher.setup(), {&subject});
        CounterSet counters = usual_counters(true);
        counters.insert(Counter::switches);
        if (subject.traits.woken_threads > 1) counters.insert(Counter::locks);
        take_counts(launcher, subject, counters, samples.servers[0], job.progress,
                    {Patience::thorough, options.sites});
        job.add(samples);
    }));
}

}  // namespace

Command count_command() {
    return {"count",
            "Exact allocations, syscalls and instructions per request",
            "--server './shop --port {port}' --sites",
            with_options(run_count),
            {"--server", "--path", "--sites"}};
}

}  // namespace layerbench
