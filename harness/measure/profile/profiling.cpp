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

class Profiled {
public:
    explicit Profiled(Server& server) : server_{server}, generator_{server} {
        if (pauses()) server_.tree().resume();
        generator_.warm_up(server.subject().spec.warmup.value_or(100ms));
        rest();
    }

    void start(const PerfSetup& perf) {
        recording_.emplace(cpu_events(perf, server_.setup().cpus.server.size()), server_.tree().processes(),
                           server_.setup().cpus.load);
        cpu_before_ = server_.tree().settle(50ms).cpu;
    }

    void load(Duration time) {
        if (pauses()) server_.tree().resume();
        requests_ += generator_.run(offered_burst(server_.setup().profile.load, time, requests_)).requests;
        rest();
    }

    void stop() {
        cpu_ = server_.tree().settle(50ms).cpu - cpu_before_;
        recording_->stop();
        server_.check_alive();
    }

    ProfiledRound finish(const PerfSetup& perf) {
        const std::string script = recording_->finish("period,event");
        ProfiledRound round{with_short_names(parse_perf_script(script, "flat")), requests_, 1,
                            with_short_names(parse_perf_script(script, "deep"))};
        double period = 0;
        for (const auto& [stack, weight] : round.samples) period += weight.period;
        if (period == 0 || requests_ == 0)
            throw PerfUnavailable{"perf took no samples: use a longer --duration"};
        // The CPU clock gives the total, and the samples share it out, whatever perf counted or lost.
        if (perf.sees_kernel) round.ns_per_period = in_ns(cpu_) / period;
        double deep_period = 0;
        for (const auto& [stack, weight] : round.stacks) deep_period += weight.period;
        for (auto& [stack, weight] : round.stacks)
            weight.period *= round.ns_per_period * period / deep_period;
        return round;
    }

private:
    [[nodiscard]] bool pauses() const { return is_paused_at_rest(server_.subject()); }
    void rest() {
        if (pauses()) server_.tree().pause();
    }

    Server& server_;
    BuiltinLoad generator_;
    std::optional<PerfRecording> recording_;
    Duration cpu_before_{0};
    Duration cpu_{0};
    std::uint64_t requests_ = 0;
};

/// Two servers take the load in alternating slices, so that the host's changes of speed fall on both.
ProfiledRounds profile_servers(const std::vector<Server*>& servers, const PerfSetup& perf, Duration turn) {
    std::list<Profiled> all;
    std::vector<Profiled*> order;
    Duration slice = 50ms;
    for (Server* server : servers) {
        order.push_back(&all.emplace_back(*server));
        slice = std::max(slice, 20 * server->subject().traits.loaded_latency);
    }
    const LoadSpec& load = servers.front()->setup().profile.load;
    const auto slices = servers.size() == 1 || load.rate ? 1 : std::max<Duration::rep>(turn / slice, 1);

    for (Profiled& each : all) each.start(perf);
    for (Duration::rep i = 0; i < slices; ++i) {
        for (Profiled* each : order) each->load(turn / slices);
        std::ranges::reverse(order);
    }
    for (Profiled& each : all) each.stop();
    std::vector<ProfiledRound> rounds;
    rounds.reserve(all.size());
    for (Profiled& each : all) rounds.push_back(each.finish(perf));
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
        servers.push_back(owned.emplace_back(launcher.start(subject)).get());
        if (is_paused_at_rest(subject)) servers.back()->tree().pause();
    }
    return profile_servers(servers, plan.perf, plan.duration);
}

ProfiledRounds take_round(Launcher& launcher, std::span<const Subject> subjects, const ProfilePlan& plan) {
    if (plan.basis != CostBasis::waiting) return profile_fresh(launcher, subjects, plan);
    ProfiledRounds taken;
    for (const Subject& subject : subjects)
        taken.push_back(watch_waits(*launcher.start(subject), plan.perf, plan.duration));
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
        locate_stacks(sides[side], OwnCode{source_root(subjects[side])});
    return sides;
}

}  // namespace layerbench
