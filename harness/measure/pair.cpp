#include "harness/measure/pair.hpp"

#include <algorithm>
#include <array>
#include <list>

namespace layerbench {
namespace {

/// Loads and measures one side of a pair.
class SideRunner {
public:
    SideRunner(Side side, PairedServer& server, const PairPlan& plan)
        : side_{side}, server_{server}, plan_{plan} {
        rest();
    }

    void warm_up() {
        load_ = &server_.connect(Connections::all);
        run({.time = std::max<Duration>(from_ms(plan_.warmup_ms), 1ms)});
        server_.list_processes();
    }

    Slice slice(double lead_in_ms, double ms, const SideRunner* other) {
        const auto other_cpu = [&] { return other == nullptr ? 0s : other->server_.cpu(); };
        const Duration other_before = other_cpu();
        const Duration lead_in = lead_in_ms > 0 ? run({.time = from_ms(lead_in_ms)}).elapsed : 0s;
        const auto before = server_.settled_cpu();
        const auto dependencies = server_.dependency_cpu_ns({});
        const LoadReport report = run({.time = from_ms(ms), .samples_replies = true});
        const auto after = server_.settled_cpu();
        const Duration other_used = other_cpu() - other_before;
        loaded_.merge(report.latency);
        server_.check_replies(report.samples, seen_);
        return {.side = side_,
                .requests = report.requests,
                .wall_ns = in_ns(report.elapsed),
                .cpu_ns = before && after > before ? std::optional{in_ns(*after - *before)} : std::nullopt,
                .other_side_cpu_ns = in_ns(other_used),
                .client_bound = report.client_bound,
                .dependency_cpu_ns = server_.dependency_cpu_ns(dependencies),
                .failures = server_.expects_failures() ? std::optional{report.failures} : std::nullopt,
                .other_side_wall_ns = in_ns(lead_in + report.elapsed),
                .dropped = report.dropped};
    }

    void change_to_one_connection() {
        server_.check_processes();
        load_ = &server_.connect(Connections::one);
        run({.requests = 1});
    }

    void unloaded_slice() {
        unloaded_.merge(
            run({.time = from_ms(plan_.unloaded_slice_ms), .spin = server_.allows_polling()}).latency);
    }

    void finish(Pair& pair) {
        wake();
        server_.check_alive();
        seen_.p50_us = in_us(loaded_.quantile(0.5));
        seen_.p99_us = in_us(loaded_.quantile(0.99));
        seen_.unloaded_p50_us = in_us(unloaded_.quantile(0.5));
        // Named, since GCC 12 can miscompile an assignment straight to the conditional.
        PairSide& own = side_ == Side::base ? pair.base : pair.head;
        own = seen_;
    }

private:
    void wake() {
        if (plan_.paused) server_.set_paused(false);
    }

    void rest() {
        if (plan_.paused) server_.set_paused(true);
    }

    LoadReport run(const loadgen::Burst& burst) {
        wake();
        LoadReport report = load_->run(burst);
        rest();
        return report;
    }

    Side side_;
    PairedServer& server_;
    const PairPlan& plan_;
    LoadSource* load_ = nullptr;
    PairSide seen_;
    loadgen::Histogram loaded_;
    loadgen::Histogram unloaded_;
};

}  // namespace

void load_in_alternation(const std::vector<std::pair<Side, PairedServer*>>& servers, const PairPlan& plan,
                         Pair& pair) {
    pair.warmup_ms = plan.warmup_ms;
    std::list<SideRunner> order;
    for (const auto& [side, server] : servers) order.emplace_back(side, *server, plan);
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
        for (const Side side : sides) {
            const auto server = start(side);
            RealPairedServer only{*server};
            load_in_alternation({{side, &only}}, plan, pair);
        }
        return pair;
    }
    const auto first = start(sides[0]);
    if (plan.paused) first->tree().pause();  // Or it would take the CPU on which the second starts.
    const auto second = start(sides[1]);
    RealPairedServer a{*first};
    RealPairedServer b{*second};
    load_in_alternation({{sides[0], &a}, {sides[1], &b}}, plan, pair);
    return pair;
}

}  // namespace layerbench
