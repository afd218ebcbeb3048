#include "harness/commands/job.hpp"
#include "harness/count/counting.hpp"
#include "harness/trial/rungs.hpp"

namespace layerbench {

ExitCode count_command(const Options& options) {
    const auto profiles = checked_profiles(options);
    const Result result = run_job("count", options, profiles, [&](Job& job) {
        for (const Profile& profile : profiles) {
            const Bench bench{profile, job};
            const Rungs rungs{bench, {}};
            ServerResult app = describe(rungs["app"]);
            take_counts(bench, rungs["app"], usual_counters(true), app);
            if (options.sites) find_sites(bench, rungs["app"], app);
            job.result.runs.push_back(
                {.profile = profile.name, .conditions = bench.conditions(), .servers = {app}});
        }
    });
    return exit_code_of(result, false);
}

}  // namespace layerbench
