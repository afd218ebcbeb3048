#include "harness/config/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/commands/job.hpp"
#include "harness/config/values.hpp"
#include "harness/measure/checks/passes.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/ladder/recovery.hpp"
#include "harness/measure/ladder/rounds.hpp"
#include "harness/measure/ladder/turn.hpp"

namespace layerbench {
namespace {

struct SweepOptions {
    JobOptions job;
    std::vector<std::string> over;

    void declare(Flags& flags) {
        job.declare_subject(flags);
        job.declare_remote(flags);
        flags.repeatable("--over", "NAME=V1,V2", over,
                         "What to vary; repeat it for every combination (the profile's [sweep])");
    }
};

/// Each of its turns has a launcher of its own, since a point may change the dependencies and the CPUs.
struct SweepPoint {
    Setup setup;
    Subject subject;
    RunSamples samples;
};

SweepPoint examine_point(const Profile& profile, Job& job) {
    SweepPoint point{.subject = subject_of(profile)};
    point.subject.may_only_fail = true;
    job.with_launcher(profile, [&](Launcher& launcher) {
        job.progress.stage("checking the server");
        examine(launcher, point.subject);
        point.setup = launcher.setup();
        point.samples = empty_samples(point.setup, {&point.subject});
        take_table_figures(launcher, {&point.subject}, point.samples, job.progress, job.random);
        const std::size_t cpus = point.setup.cpus.server.size();
        if (profile.load.threads <= cpus) return;
        launcher.problems().note(
            ProblemCode::oversubscribed, point.subject.name,
            fmt::format("This host has too few cores for this point: once the generator has its share, the "
                        "reactors are left {} CPU(s). It says nothing of how the server scales.",
                        cpus));
    });
    return point;
}

/// A curve drawn with two generators would show the step between them. Returns whether any point had to
/// change.
bool agree_on_generator(std::vector<SweepPoint>& points) {
    const auto suits_wrk = [](const SweepPoint& point) {
        return obstacle_to_wrk(point.setup.profile, point.subject).empty();
    };
    const auto is_chosen = [](const SweepPoint& point) {
        return point.setup.profile.load.generator.has_value();
    };
    if (std::ranges::any_of(points, is_chosen) || std::ranges::all_of(points, suits_wrk) ||
        std::ranges::none_of(points, suits_wrk)) {
        return false;
    }
    for (SweepPoint& point : points) {
        if (suits_wrk(point)) point.setup.profile.load.generator = GeneratorKind::builtin;
    }
    return true;
}

void take_sweep_turns(std::vector<SweepPoint>& points, LoadSources& sources, Job& job) {
    std::vector<TurnSeries> all;
    for (SweepPoint& point : points) {
        const Profile& profile = point.setup.profile;
        ProblemLog problems{job.result.problems, profile, job.secrets};
        point.samples.conditions = sources.plan(point.setup, point.subject, problems, job.progress);
        const auto take = [&](unsigned round) {
            job.progress.detail(describe_point(profile.point));
            Turn turn;
            job.with_launcher(profile, [&](Launcher& launcher) {
                turn = take_fresh_turn(launcher, sources, point.subject, point.samples.conditions,
                                       point.subject.spec.warmup.value_or(100ms), round);
            });
            return turn;
        };
        all.push_back({point.samples.conditions, take, point.samples.servers[0].turns});
    }
    const auto announce = [&](unsigned round) {
        job.progress.stage(fmt::format("{}: round {}", points.front().samples.profile, round));
    };
    take_rounds(all, {.before = announce}, job.progress, job.random);
}

void watch_recoveries(SweepPoint& point, Job& job) {
    const Profile& profile = point.setup.profile;
    job.progress.stage(profile.name + ": recovery " + describe_point(profile.point));
    for (unsigned trial = 0; trial < profile.load.repeats; ++trial) {
        job.with_launcher(profile, [&](Launcher& launcher) {
            Recovery recovery;
            launcher.problems().without_stops(
                [&] { recovery = watch_recovery(*launcher.start(point.subject, {.reads_probe = true})); });
            point.samples.servers[0].recoveries.push_back(std::move(recovery));
        });
    }
}

void sweep(const Profile& profile, const std::vector<Profile>& at_points, LoadSources& sources, Job& job) {
    ProblemLog problems{job.result.problems, profile, job.secrets};
    std::vector<SweepPoint> points;
    points.reserve(at_points.size());
    for (const Profile& at_point : at_points) points.push_back(examine_point(at_point, job));
    if (agree_on_generator(points))
        problems.note(ProblemCode::adjusted, {},
                      "The built-in generator took every turn, as some points need it.");
    take_sweep_turns(points, sources, job);
    if (profile.fault && !profile.load.via.empty())
        problems.note(ProblemCode::adjusted, {}, "Recovery was timed under load from this host.");
    for (SweepPoint& point : points) {
        if (profile.fault) watch_recoveries(point, job);
        job.add(point.samples);
    }
}

ExitCode run_sweep(const SweepOptions& options) {
    std::vector<Axis> over;
    over.reserve(options.over.size());
    for (const std::string& text : options.over)
        over.push_back(parse_option("--over " + text, [&] { return parse_axis(text); }));

    const auto profiles = options.job.checked_profiles();
    std::vector<std::vector<Profile>> points;
    for (const Profile& profile : profiles) {
        for (const Profile& point : points.emplace_back(points_of(profile, over))) {
            check_profile(point);
            check_generator(point);
        }
    }
    return exit_code_of(run_job("sweep", options.job, profiles, [&](Job& job) {
        LoadSources sources;
        for (std::size_t i = 0; i < profiles.size(); ++i) sweep(profiles[i], points[i], sources, job);
    }));
}

}  // namespace

Command sweep_command() {
    return {"sweep",
            "Curves: vary a load setting, or a {NAME} in the command",
            "--server './shop --port {port} --cache {mb}' --over mb=0,16,256",
            with_options(run_sweep),
            {"--over", "--server", "--path", "--profile", "--html"}};
}

}  // namespace layerbench
