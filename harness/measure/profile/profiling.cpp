#include "harness/measure/profile/profiling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <span>

#include "harness/load/builtin_load.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/profile/waits.hpp"

namespace layerbench {
namespace {

/// A server that polls while it has no load would have all that time put down to its requests.
bool is_paused_at_rest(const Subject& subject) {
    return subject.traits.busy_polls && !subject.spec.running_at;
}

/// The share of each slice in which perf is paused, to see what a request costs without it.
constexpr double unsampled_share = 0.25;

/// What some load took.
struct Served {
    std::uint64_t requests = 0;
    Duration cpu{0};
};

class Profiled {
public:
    Profiled(Server& server, const ProfilePlan& plan)
        : server_{server},
          plan_{plan},
          generator_{server, plan.volley_connections.value_or(server.setup().profile.load.connections)} {
        if (pauses()) server_.tree().resume();
        generator_.warm_up(server.subject().spec.warmup.value_or(100ms));
        rest();
    }

    void start() {
        const Placement& cpus = server_.setup().cpus;
        recording_.emplace(
            (plan_.volley_connections ? stack_events : cpu_events)(plan_.perf, cpus.server.size()),
            server_.tree().processes(), cpus.load);
        recording_->set_sampling(false);
    }

    void take_slice(Duration time) {
        const Duration paused = plan_.volley_connections ? 0s : from_seconds(seconds(time) * unsampled_share);
        recording_->set_sampling(true);
        serve(time - paused, sampled_);
        recording_->set_sampling(false);
        if (paused > 0s) serve(paused, unsampled_);
    }

    void stop() {
        recording_->stop();
        server_.check_alive();
    }

    ProfiledRound finish() {
        const std::string script =
            recording_->finish(plan_.volley_connections ? "time,period,event" : "period,event");
        ProfiledRound round{with_short_names(parse_perf_script(script, "flat")), sampled_.requests,
                            with_short_names(parse_perf_script(script, "deep")), volley_ends_};
        CpuSplit time = split_of(plan_.volley_connections ? round.stacks : round.samples);
        if (time.total() == 0 || round.requests == 0)
            throw PerfUnavailable{"perf took no samples: use a longer --duration"};
        // The CPU clock gives the total, and the samples share it out, whatever perf counted or lost.
        const Served& basis = unsampled_.cpu > 0s && unsampled_.requests > 0 ? unsampled_ : sampled_;
        round.cpu_ns =
            in_ns(basis.cpu) * static_cast<double>(round.requests) / static_cast<double>(basis.requests);
        if (plan_.perf.sees_kernel) {
            const double ns_per_period = plan_.perf.is_clock() ? 1 : in_ns(sampled_.cpu) / time.total();
            time = without_profiler({time.user * ns_per_period, time.kernel * ns_per_period}, round.cpu_ns);
        }
        scale_to(time, round.samples);
        scale_to(time, round.stacks);
        return round;
    }

private:
    /// The generator polls, as it does in a comparison, or the server would pay for waking it.
    void serve(Duration time, Served& served) {
        const Setup& setup = server_.setup();
        loadgen::Burst burst =
            plan_.volley_connections
                ? loadgen::Burst{.volleys = 1, .whole_visits = true}
                : offered_burst(setup.profile.load, time, sampled_.requests + unsampled_.requests);
        burst.entry = plan_.route;
        burst.spin = setup.allows_polling() && !plan_.instrument.on_wide_cpus;
        const Duration before = server_.tree().usage().cpu;
        if (pauses()) server_.tree().resume();
        for (const auto end = Clock::now() + time;;) {
            served.requests += generator_.run(burst).requests;
            if (plan_.volley_connections) volley_ends_.push_back(perf_clock());
            if (!plan_.volley_connections || Clock::now() >= end) break;
        }
        rest();
        served.cpu += server_.tree().settle(5ms).cpu - before;
    }

    [[nodiscard]] bool pauses() const { return is_paused_at_rest(server_.subject()); }
    void rest() {
        if (pauses()) server_.tree().pause();
    }

    Server& server_;
    const ProfilePlan& plan_;
    BuiltinLoad generator_;
    std::optional<PerfRecording> recording_;
    Served sampled_;
    Served unsampled_;
    std::vector<double> volley_ends_;
};

/// Two servers take the load in alternating slices, so that the host's changes of speed fall on both.
ProfiledRounds profile_servers(const std::vector<Server*>& servers, const ProfilePlan& plan) {
    std::list<Profiled> all;
    std::vector<Profiled*> order;
    const auto rate = servers.front()->setup().profile.load.rate;
    Duration slice = std::max<Duration>(80ms, rate ? from_seconds(100 / *rate) : 0s);
    for (Server* server : servers) {
        order.push_back(&all.emplace_back(*server, plan));
        slice = std::max(slice, 20 * server->subject().traits.loaded_latency);
    }
    const auto slices = std::max<Duration::rep>(plan.duration / slice, 1);

    for (Profiled& each : all) each.start();
    for (Duration::rep i = 0; i < slices; ++i) {
        for (Profiled* each : order) each->take_slice(plan.duration / slices);
        std::ranges::reverse(order);
    }
    for (Profiled& each : all) each.stop();
    std::vector<ProfiledRound> rounds;
    rounds.reserve(all.size());
    for (Profiled& each : all) rounds.push_back(each.finish());
    return rounds;
}

/// One round of each subject. Where only one copy can run, they take turns.
ProfiledRounds profile_fresh(Launcher& launcher, std::span<const Subject> subjects, const ProfilePlan& plan) {
    if (subjects.size() > 1 && is_exclusive(subjects[0])) {
        return {profile_fresh(launcher, subjects.first(1), plan).front(),
                profile_fresh(launcher, subjects.last(1), plan).front()};
    }
    std::vector<std::unique_ptr<Server>> owned;
    std::vector<Server*> servers;
    for (const Subject& subject : subjects) {
        if (!subject.traits.cpu_unavailable.empty()) throw PerfUnavailable{subject.traits.cpu_unavailable};
        servers.push_back(owned.emplace_back(launcher.start(subject, plan.instrument)).get());
        if (is_paused_at_rest(subject)) servers.back()->tree().pause();
    }
    return profile_servers(servers, plan);
}

ProfiledRounds take_round(Launcher& launcher, std::span<const Subject> subjects, const ProfilePlan& plan) {
    if (plan.basis != CostBasis::waiting) return profile_fresh(launcher, subjects, plan);
    ProfiledRounds taken;
    for (const Subject& subject : subjects)
        taken.push_back(
            watch_waits(*launcher.start(subject, plan.instrument), plan.perf, plan.duration, plan.route));
    return taken;
}

}  // namespace

std::vector<ProfiledRounds> profile_subjects(Launcher& launcher, const std::vector<Subject>& subjects,
                                             const ProfilePlan& plan, Progress& progress) {
    progress.stage(plan.basis == CostBasis::waiting ? "watching threads wait"
                                                    : "profiling with " + plan.perf.event);
    progress.expect((plan.duration + 700ms) * plan.rounds * subjects.size());
    std::vector<ProfiledRounds> sides(subjects.size());
    for (unsigned round = 1; round <= plan.rounds; ++round) {
        progress.detail(fmt::format("round {} of {}", round, plan.rounds));
        ProfiledRounds taken;
        launcher.problems().without_stops([&] { taken = take_round(launcher, subjects, plan); });
        for (std::size_t side = 0; side < sides.size(); ++side) sides[side].push_back(std::move(taken[side]));
    }
    for (std::size_t side = 0; side < sides.size(); ++side)
        locate_stacks(sides[side], OwnCode{subjects[side]});
    return sides;
}

}  // namespace layerbench
