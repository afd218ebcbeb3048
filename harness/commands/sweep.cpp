#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/recovery.hpp"
#include "harness/analysis/turns.hpp"
#include "harness/commands/job.hpp"
#include "harness/profile/sweep.hpp"
#include "harness/profile/values.hpp"
#include "harness/trial/examine.hpp"
#include "harness/trial/recovery.hpp"
#include "harness/trial/rounds.hpp"
#include "harness/trial/rungs.hpp"
#include "harness/trial/turn.hpp"

namespace layerbench {
namespace {

/// Each trial gets a Bench of its own, since a point may change the dependencies and the CPUs.
struct Station {
    Profile profile;
    Subject subject;
    Run run;

    [[nodiscard]] ServerResult& server() { return run.servers.front(); }
};

void note_few_cores(const Bench& bench) {
    const unsigned threads = bench.profile.load.threads;
    if (threads <= bench.cpus.server.size()) return;
    bench.note(ProblemCode::oversubscribed, "app",
               fmt::format("This host has too few cores for this point: once the generator has its share, "
                           "the reactors are left {} CPU(s). It says nothing of how the server scales.",
                           bench.cpus.server.size()));
}

Station prepare_station(const Profile& point, Job& job) {
    const Bench bench{point, job};
    bench.stage("checking the server");
    Subject subject = subject_of(point);
    subject.may_only_fail = true;
    examine(bench, subject);
    note_few_cores(bench);
    Run run{.profile = point.name,
            .point = point.point,
            .conditions = plan_turns(bench, subject),
            .servers = {describe(subject)}};
    return {point, std::move(subject), std::move(run)};
}

/// A curve drawn with two generators would show the step between them.
void agree_on_generator(std::vector<Station>& stations, const Profile& profile, Job& job) {
    const auto by_wrk = [](const Station& station) {
        return station.run.conditions.generator == GeneratorKind::wrk;
    };
    const bool chosen = std::ranges::any_of(
        stations, [](const Station& station) { return station.profile.load.generator.has_value(); });
    if (chosen || std::ranges::all_of(stations, by_wrk) || std::ranges::none_of(stations, by_wrk)) return;
    for (Station& station : stations) station.run.conditions.generator = GeneratorKind::builtin;
    add_problem(job.result.problems, {ProblemCode::adjusted,
                                      profile.name,
                                      {},
                                      "The built-in generator took every turn, as some points need it."});
}

/// Rounds visit every point in a new order, so that a drift of the host does not look like a curve.
void take_sweep_rounds(std::vector<Station>& stations, Job& job) {
    const auto turns_owed = [](Station& station) {
        return station.profile.load.repeats - clean_turns(station.server().turns).size();
    };
    for (unsigned round = 1;; ++round) {
        std::vector<Station*> order;
        Duration left{0};
        for (Station& station : stations) {
            if (turns_owed(station) == 0 || round > most_rounds(station.profile.load.repeats)) continue;
            order.push_back(&station);
            left += (station.profile.load.duration + 200ms) * turns_owed(station);
        }
        if (order.empty()) return;
        job.progress.expect(left);
        job.progress.stage(fmt::format("{}: round {}", order.front()->profile.name, round));
        std::ranges::shuffle(order, job.random);
        for (Station* station : order) {
            const Bench bench{station->profile, job};
            job.progress.detail(describe_point(station->profile.point));
            const Duration warmup = station->subject.spec.warmup.value_or(100ms);
            Turn& turn = station->server().turns.emplace_back(
                take_turn(bench, station->subject, station->run.conditions, warmup));
            turn.round = round;
            turn.contaminated = contamination_of(turn);
        }
    }
}

void measure_recovery(Station& station, Job& job) {
    job.progress.stage(station.profile.name + ": recovery " + describe_point(station.profile.point));
    if (!station.profile.load.via.empty())
        add_problem(job.result.problems, {ProblemCode::adjusted,
                                          station.profile.name,
                                          {},
                                          "Recovery was timed under load from this host."});
    ServerResult& server = station.server();
    for (unsigned trial = 0; trial < station.profile.load.repeats; ++trial) {
        server.recoveries.push_back(watch_recovery(Bench{station.profile, job}, station.subject));
    }
    server.metrics[Metric::recovery_ms] = recovery_time(server.recoveries);
}

void sweep(const Profile& profile, const std::vector<Profile>& points, Job& job) {
    std::vector<Station> stations;
    stations.reserve(points.size());
    for (const Profile& point : points) stations.push_back(prepare_station(point, job));
    agree_on_generator(stations, profile, job);
    take_sweep_rounds(stations, job);
    for (Station& station : stations) {
        for (Problem problem : summarize_turns(station.server(), station.run.conditions)) {
            problem.profile = profile.name;
            problem.point = describe_point(station.run.point);
            add_problem(job.result.problems, std::move(problem));
        }
        add_cpu_from_turns(station.server(), station.run.conditions, station.subject.traits.cpu_unavailable);
        if (profile.fault) measure_recovery(station, job);
        job.result.runs.push_back(std::move(station.run));
    }
}

}  // namespace

ExitCode sweep_command(const Options& options) {
    std::vector<Axis> over;
    over.reserve(options.over.size());
    for (const std::string& text : options.over)
        over.push_back(parse_option("--over " + text, [&] { return parse_axis(text); }));

    const auto profiles = checked_profiles(options);
    std::vector<std::vector<Profile>> points;
    for (const Profile& profile : profiles) {
        for (const Profile& point : points.emplace_back(points_of(profile, over))) {
            Bench::check(point);
            check_generator(point);
        }
    }
    const Result result = run_job("sweep", options, profiles, [&](Job& job) {
        for (std::size_t i = 0; i < profiles.size(); ++i) sweep(profiles[i], points[i], job);
    });
    return exit_code_of(result, false);
}

}  // namespace layerbench
