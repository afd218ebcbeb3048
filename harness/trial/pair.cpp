#include "harness/trial/pair.hpp"

#include <algorithm>
#include <array>

#include "harness/trial/server.hpp"

namespace layerbench {
namespace {

// The CPU clock of a running process lags, so it is read once the server has gone back to sleep.
constexpr Duration slice_settle_limit = 10ms;

/// One side of a pair.
class Contender {
public:
    Contender(const Bench& bench, const Subject& subject, Side side, const PairPlan& plan)
        : server_{bench, subject}, side_{side}, plan_{plan} {
        if (plan.paused) server_.tree().pause();
    }

    void warm_up() {
        client_.emplace(server_, Client::Load::full);
        load({.time = std::max<Duration>(from_ms(plan_.warmup_ms), 1ms)});
        processes_ = server_.tree().processes();
    }

    Slice slice(double lead_in_ms, double ms, const Contender* other) {
        const auto other_cpu = [&] { return other == nullptr ? 0s : other->server_.tree().usage().cpu; };
        const Duration other_before = other_cpu();
        if (lead_in_ms > 0) load({.time = from_ms(lead_in_ms)});
        const Duration before = server_.tree().settle(slice_settle_limit).cpu;
        const auto dependencies = server_.bench.dependency_cpu_ns();
        const loadgen::Tally tally = load({.time = from_ms(ms)});
        const Duration used = server_.tree().settle(slice_settle_limit).cpu - before;
        loaded_.merge(latency_of(tally));
        const bool has_cpu = server_.subject.traits.cpu_unavailable.empty() && used > 0s;
        return {.side = side_,
                .requests = tally.requests,

                .wall_ns = in_ns(tally.elapsed),
                .cpu_ns = has_cpu ? std::optional{in_ns(used)} : std::nullopt,
                .other_side_cpu_ns = in_ns(other_cpu() - other_before),
                .client_bound =
                    server_.bench.is_client_bound(tally.cpu, tally.elapsed, server_.bench.load_threads),
                .dependency_cpu_ns = server_.bench.dependency_cpu_ns(dependencies),
                .failures = may_fail() ? std::optional{tally.failures} : std::nullopt};
    }

    // The others are closed first: a server with a thread per connection may have none to spare.
    void change_to_one_connection() {
        server_.look_for_lost(processes_);
        client_.emplace(server_, Client::Load::one_connection);
        load({.requests = 1});
    }

    void unloaded_slice() {
        unloaded_.merge(latency_of(
            load({.time = from_ms(plan_.unloaded_slice_ms), .spin = !server_.bench.cpus.overlaps()})));
    }

    void finish(Pair& pair) {
        server_.check_alive();
        PairLatency& latency = side_ == Side::base ? pair.base : pair.head;
        latency = {.p50_us = in_us(loaded_.quantile(0.5)),
                   .p99_us = in_us(loaded_.quantile(0.99)),
                   .unloaded_p50_us = in_us(unloaded_.quantile(0.5))};
    }

private:
    [[nodiscard]] bool may_fail() const { return !server_.bench.profile.expect.failures.empty(); }
    [[nodiscard]] const loadgen::Histogram& latency_of(const loadgen::Tally& tally) const {
        return may_fail() ? tally.good_latency : tally.latency;
    }

    loadgen::Tally load(const loadgen::Burst& burst) {
        if (plan_.paused) server_.tree().resume();
        loadgen::Tally tally = client_->run(burst);
        if (plan_.paused) server_.tree().pause();
        return tally;
    }

    Server server_;
    Side side_;
    const PairPlan& plan_;
    std::optional<Client> client_;
    std::vector<pid_t> processes_;
    loadgen::Histogram loaded_;
    loadgen::Histogram unloaded_;
};

/// Runs the plan on one contender, or on two in alternation.
void contend(std::vector<Contender*> order, const PairPlan& plan, Pair& pair) {
    const auto in_alternation = [&](unsigned rounds, auto step) {
        for (unsigned round = 0; round < rounds; ++round) {
            for (Contender* each : order) {
                step(*each, order.size() == 1 ? nullptr : each == order[0] ? order[1] : order[0]);
            }
            std::ranges::reverse(order);
        }
    };
    for (Contender* each : order) each->warm_up();
    in_alternation(plan.slices, [&](Contender& side, const Contender* other) {
        pair.slices.push_back(side.slice(plan.lead_in_ms, plan.slice_ms, other));
    });
    in_alternation(plan.long_slice_ms > 0 ? 1 : 0, [&](Contender& side, const Contender* other) {
        pair.long_slices.push_back(side.slice(plan.long_slice_ms / 2, plan.long_slice_ms, other));
    });
    for (Contender* each : order) each->change_to_one_connection();
    in_alternation(plan.unloaded_slices, [](Contender& side, const Contender*) { side.unloaded_slice(); });
    for (Contender* each : order) each->finish(pair);
}

}  // namespace

Pair measure_pair(const Bench& bench, const Subject& base, const Subject& head, const PairPlan& plan) {
    std::array sides{Side::base, Side::head};
    std::ranges::shuffle(sides, bench.job.random);
    const auto start = [&](Side side) {
        return Contender{bench, side == Side::base ? base : head, side, plan};
    };
    Pair pair;
    if (plan.alone) {
        for (const Side side : sides) {
            Contender only = start(side);
            contend({&only}, plan, pair);
        }
    } else {
        Contender first = start(sides[0]);
        Contender second = start(sides[1]);
        contend({&first, &second}, plan, pair);
    }
    return pair;
}

}  // namespace layerbench
