#include "harness/commands/job.hpp"
#include "harness/measure/doctor/findings.hpp"
#include "harness/measure/ladder/ladder_subjects.hpp"

namespace layerbench {
namespace {

struct DoctorOptions {
    JobOptions job;

    void declare(Flags& flags) { job.declare_subject(flags); }
};

ExitCode run_doctor(const DoctorOptions& options) {
    const Selection& selection = options.job.selection;
    // Alone, it starts no server: a profile's set-up command could change things.
    const bool with_server = selection.choice.server || selection.url || !selection.profiles.empty();
    const auto profiles = with_server ? options.job.checked_profiles() : std::vector<Profile>{};
    return exit_code_of(run_job("doctor", options.job, profiles, [&](Job& job) {
        const std::vector<Finding> host = job.result.findings = host_findings();
        for (const Profile& profile : profiles) {
            job.with_launcher(profile, [&](Launcher& launcher) {
                for (Finding& finding :
                     server_findings(launcher.setup(), examined_subject(launcher, job.progress), host))
                    job.result.findings.push_back(std::move(finding));
            });
        }
    }));
}

}  // namespace

Command doctor_command() {
    return {"doctor",
            "What works here, and how to mend the rest",
            "--server './shop --port {port}'",
            with_options(run_doctor),
            {"--server", "--profile"}};
}

}  // namespace layerbench
