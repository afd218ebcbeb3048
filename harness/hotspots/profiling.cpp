#include "harness/hotspots/profiling.hpp"

#include <algorithm>
#include <list>

#include "harness/trial/server.hpp"

namespace layerbench {
namespace {

class Profiled {
public:
    Profiled(const Bench& bench, const Subject& subject)
        : server_{bench, subject}, client_{server_, Client::Load::full} {
        client_.run({.time = subject.spec.warmup.value_or(100ms)});
        rest();
    }

    void start(const PerfSetup& setup) {
        recording_.emplace(setup, server_.tree().processes(), server_.bench.cpus.load);
        cpu_before_ = server_.tree().settle(50ms).cpu;
    }

    void load(Duration time) {
        if (pauses()) server_.tree().resume();
        requests_ += client_.run({.time = time, .rate = server_.bench.profile.load.rate}).requests;
        rest();
    }

    void stop() {
        cpu_ = server_.tree().settle(50ms).cpu - cpu_before_;
        recording_->stop();
        server_.check_alive();
    }

    ProfiledRound finish(const PerfSetup& setup) {
        ProfiledRound round{recording_->finish(), requests_};
        double period = 0;
        for (const auto& [stack, weight] : round.samples) period += weight.period;
        if (period == 0 || requests_ == 0)
            throw PerfUnavailable{"perf took no samples: use a longer --duration"};
        // The CPU clock gives the total, and the samples share it out, whatever perf counted or lost.
        if (setup.sees_kernel) round.ns_per_period = in_ns(cpu_) / period;
        return round;
    }

private:
    /// A server that polls while it has no load would have all that time put down to its requests.
    [[nodiscard]] bool pauses() const {
        return server_.subject.traits.busy_polls && !server_.subject.spec.running_at;
    }
    void rest() {
        if (pauses()) server_.tree().pause();
    }

    Server server_;
    Client client_;
    std::optional<PerfRecording> recording_;
    Duration cpu_before_{0};
    Duration cpu_{0};
    std::uint64_t requests_ = 0;
};

}  // namespace

std::vector<ProfiledRound> profile_round(const Bench& bench, const std::vector<Subject>& subjects,
                                         const PerfSetup& setup) {
    if (subjects.size() > 1 && (subjects[0].spec.exclusive || subjects[0].spec.port)) {
        return {profile_round(bench, {subjects[0]}, setup).front(),
                profile_round(bench, {subjects[1]}, setup).front()};
    }
    std::list<Profiled> all;
    std::vector<Profiled*> order;
    Duration slice = 50ms;
    for (const Subject& subject : subjects) {
        if (!subject.traits.cpu_unavailable.empty()) throw PerfUnavailable{subject.traits.cpu_unavailable};
        order.push_back(&all.emplace_back(bench, subject));
        slice = std::max(slice, 20 * subject.traits.loaded_latency);
    }
    const Duration turn = bench.profile.load.duration;
    const auto slices =
        subjects.size() == 1 || bench.profile.load.rate ? 1 : std::max<Duration::rep>(turn / slice, 1);

    for (Profiled& each : all) each.start(setup);
    for (Duration::rep i = 0; i < slices; ++i) {
        for (Profiled* each : order) each->load(turn / slices);
        std::ranges::reverse(order);
    }
    for (Profiled& each : all) each.stop();
    std::vector<ProfiledRound> rounds;
    rounds.reserve(all.size());
    for (Profiled& each : all) rounds.push_back(each.finish(setup));
    return rounds;
}

}  // namespace layerbench
