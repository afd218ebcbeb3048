#include "harness/measure/pair.hpp"

#include <algorithm>
#include <array>
#include <list>

#include "harness/load/builtin_load.hpp"

namespace layerbench {
namespace {

// The CPU clock of a running process lags, so it is read once the server has gone back to sleep.
constexpr Duration slice_settle_limit = 10ms;

/// Loads and measures one side of a pair.
class SideRunner {
public:
    SideRunner(const PairedServer& paired, const PairPlan& plan)
        : server_{paired.server}, side_{paired.side}, plan_{plan} {
        rest();
    }

    void warm_up() {
        load_.emplace(server_);
        unmeasured({.time = std::max<Duration>(from_ms(plan_.warmup_ms), 1ms)});
        processes_ = server_.tree().processes();
    }

    Slice slice(double lead_in_ms, double ms, const SideRunner* other) {
        const auto other_cpu = [&] { return other == nullptr ? 0s : other->server_.tree().usage().cpu; };
        const Duration other_before = other_cpu();
        if (lead_in_ms > 0) unmeasured({.time = from_ms(lead_in_ms)});
        const Duration before = server_.tree().settle(slice_settle_limit).cpu;
        const auto dependencies = server_.dependencies().cpu_ns();
        const LoadReport report = measured({.time = from_ms(ms)});
        const Duration used = server_.tree().settle(slice_settle_limit).cpu - before;

        Slice slice = slice_of(side_, report, !server_.setup().profile.expect.failures.empty());
        if (server_.subject().traits.cpu_unavailable.empty() && used > 0s) slice.cpu_ns = in_ns(used);
        slice.other_side_cpu_ns = in_ns(other_cpu() - other_before);
        slice.dependency_cpu_ns = server_.dependencies().cpu_ns(dependencies);
        loaded_.merge(report.latency);
        return slice;
    }

    // The others are closed first: a server with a thread per connection may have none to spare.
    void change_to_one_connection() {
        server_.look_for_lost(processes_);
        load_.emplace(server_, BuiltinLoad::Connections::one);
        unmeasured({.requests = 1});
    }

    void unloaded_slice() {
        unloaded_.merge(
            measured({.time = from_ms(plan_.unloaded_slice_ms), .spin = !server_.setup().cpus.overlaps()})
                .latency);
    }

    void finish(Pair& pair) {
        wake();
        server_.check_alive();
        // GCC 12 miscompiles an assignment straight to the conditional.
        PairSide& own = side_ == Side::base ? pair.base : pair.head;
        own = {.p50_us = in_us(loaded_.quantile(0.5)),
               .p99_us = in_us(loaded_.quantile(0.99)),
               .unloaded_p50_us = in_us(unloaded_.quantile(0.5))};
    }

private:
    void wake() const {
        if (plan_.paused) server_.tree().resume();
    }

    void rest() const {
        if (plan_.paused) server_.tree().pause();
    }

    void unmeasured(const loadgen::Burst& burst) {
        wake();
        load_->tally(burst);
        rest();
    }

    // A poller is stopped before the report is worked out, or that time would count as its requests'.
    LoadReport measured(const loadgen::Burst& burst) {
        wake();
        const loadgen::Tally tally = load_->tally(burst);
        rest();
        return load_->report(tally);
    }

    Server& server_;
    Side side_;
    const PairPlan& plan_;
    std::optional<BuiltinLoad> load_;
    std::vector<pid_t> processes_;
    loadgen::Histogram loaded_;
    loadgen::Histogram unloaded_;
};

}  // namespace

Slice slice_of(Side side, const LoadReport& report, bool expects_failures) {
    return {.side = side,
            .requests = report.requests,
            .wall_ns = in_ns(report.elapsed),
            .client_bound = report.client_bound,
            .failures = expects_failures ? std::optional{report.failures} : std::nullopt};
}

void load_in_alternation(const std::vector<PairedServer>& servers, const PairPlan& plan, Pair& pair) {
    std::list<SideRunner> order;
    for (const PairedServer& paired : servers) order.emplace_back(paired, plan);
    const auto in_alternation = [&](unsigned rounds, auto step) {
        for (unsigned round = 0; round < rounds; ++round) {
            for (SideRunner& each : order) {
                step(each, order.size() == 1         ? nullptr
                           : &each == &order.front() ? &order.back()
                                                     : &order.front());
            }
            order.reverse();
        }
    };
    for (SideRunner& each : order) each.warm_up();
    in_alternation(plan.slices, [&](SideRunner& side, const SideRunner* other) {
        pair.slices.push_back(side.slice(plan.lead_in_ms, plan.slice_ms, other));
    });
    in_alternation(plan.long_slice_ms > 0 ? 1 : 0, [&](SideRunner& side, const SideRunner* other) {
        pair.long_slices.push_back(side.slice(plan.long_slice_ms / 2, plan.long_slice_ms, other));
    });
    for (SideRunner& each : order) each.change_to_one_connection();
    in_alternation(plan.unloaded_slices, [](SideRunner& side, const SideRunner*) { side.unloaded_slice(); });
    for (SideRunner& each : order) each.finish(pair);
}

Pair measure_fresh_pair(Launcher& launcher, const Subject& base, const Subject& head, const PairPlan& plan,
                        std::mt19937_64& random) {
    std::array sides{Side::base, Side::head};
    std::ranges::shuffle(sides, random);
    const auto start = [&](Side side) { return launcher.start(side == Side::base ? base : head); };
    Pair pair;
    if (plan.alone) {
        for (const Side side : sides) load_in_alternation({{side, *start(side)}}, plan, pair);
        return pair;
    }
    const auto first = start(sides[0]);
    if (plan.paused) first->tree().pause();  // Or it would take the CPU on which the second starts.
    const auto second = start(sides[1]);
    load_in_alternation({{sides[0], *first}, {sides[1], *second}}, plan, pair);
    return pair;
}

}  // namespace layerbench
