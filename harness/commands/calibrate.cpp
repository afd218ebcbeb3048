#include "harness/analysis/rotations/calibration.hpp"
#include "harness/commands/job.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/rotations/rotator.hpp"

namespace layerbench {
namespace {

struct CalibrateOptions {
    JobOptions job;
    MaxTimeFlag max_time{"20s"};

    void declare(Flags& flags) {
        job.declare_load(flags);
        max_time.declare(flags, "Time to measure");
    }
};

ExitCode run_calibrate(const CalibrateOptions& options) {
    const Duration max_time = options.max_time.parse(3s);
    Profile profile{.load = options.job.checked_profiles().front().load};
    ConnectionSpec& connection = profile.load.connection;
    connection = {
        .protocol = connection.protocol == ProtocolKind::grpc ? ProtocolKind::h2 : connection.protocol,
        .tls = connection.tls,
        .streams = connection.streams};
    return exit_code_of(run_on_each("calibrate", options.job, {profile}, [&](Job& job, Launcher& launcher) {
        job.progress.expect(max_time);
        const loadgen::Link& link = launcher.setup().link;
        Subject base = bundled_subject("base", "planted", link);
        Subject equal = bundled_subject("equal", "planted", link);
        Subject planted =
            bundled_subject("planted", "planted --extra-cpu " + std::to_string(planted_percent), link);
        for (Subject* subject : {&base, &equal, &planted}) examine(launcher, *subject);
        RunSamples samples = empty_samples(launcher.setup(), {&base, &equal, &planted});
        samples.comparisons = {{base.name, equal.name}, {base.name, planted.name}};
        Rotator rotator{launcher, {&base, &equal, &planted}, samples, job.progress, job.random};
        rotator.prepare_for_timing();
        job.progress.stage("the servers in rotation");
        rotator.take_timed_for(max_time);
        job.progress.stage("resampling");
        job.add(samples, {.question = Question::calibration, .seed = job.result.seed});
    }));
}

}  // namespace

Command calibrate_command() {
    return {"calibrate", "What can this machine resolve?", "--max-time 2m", with_options(run_calibrate)};
}

}  // namespace layerbench
