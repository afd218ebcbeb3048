#include "harness/commands/job.hpp"
#include "harness/doctor/findings.hpp"
#include "harness/trial/rungs.hpp"

namespace layerbench {

ExitCode doctor_command(const Options& options) {
    const Selection& selection = options.selection;
    // Alone, it starts no server: a profile's set-up command could change things.
    const bool with_server = selection.server || selection.url || !selection.profiles.empty();
    const auto profiles = with_server ? checked_profiles(options) : std::vector<Profile>{};
    const Result result = run_job("doctor", options, profiles, [&](Job& job) {
        const std::vector<Finding> host = job.result.findings = host_findings();
        for (const Profile& profile : profiles) {
            const Bench bench{profile, job};
            for (Finding& finding : server_findings(Rungs{bench, {}}["app"], host))
                job.result.findings.push_back(std::move(finding));
        }
    });
    return exit_code_of(result, false);
}

}  // namespace layerbench
