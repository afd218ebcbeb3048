#include "harness/analysis/rotations/planning.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench {
namespace {

/// A cost that comes at random twice in a second of load is missed in this much once in 600 times.
constexpr double load_for_rare_costs_ms = 3200;

/// With slower replies a volley is as long as a slice, and waking the generator is no part of the cost.
constexpr double slowest_volley_ms = 25;

constexpr unsigned requests_per_volley = 64;

unsigned even_at_least(double count, unsigned least) {
    return std::max(least, 2 * static_cast<unsigned>(count / 2));
}

/// A slice ends by draining, which is no steady load: most of it should come before that.
void fit_slices(PairPlan& plan, double reply_ms) {
    plan.slice_ms = std::max(plan.slice_ms, std::min(4 * reply_ms, std::max(100.0, 1.5 * reply_ms)));
    if (reply_ms > 10) plan.lead_in_ms = 0;
}

/// For how long to load each side. That is as long as starting takes, or less to leave time for ten pairs,
/// but never under a third of it.
double measuring_ms(const PairPlan& plan, const Needs& needs, double wanted_ms) {
    const double overhead_ms = in_ms(needs.start_time) + 2 * plan.warmup_ms;
    const double affordable_ms = std::max(in_ms(needs.max_time) / 10 - overhead_ms, overhead_ms / 3);
    return std::min(std::max(overhead_ms, 2 * wanted_ms), affordable_ms) / 2;
}

/// A fine margin takes many pairs anyway, and longer ones spend less of the time on starting.
double for_fine_margin(const Needs& needs, double most_ms) {
    return needs.margin < 0.01 ? std::min(in_ms(needs.max_time) / 60, most_ms) : 0;
}

PairPlan volley_plan(const Needs& needs) {
    const double reply_ms = in_ms(needs.loaded_latency);
    PairPlan plan{.warmup_ms = 15, .lead_in_ms = 2, .slice_ms = 10, .unloaded_slice_ms = 1.5};
    fit_slices(plan, reply_ms);
    plan.slices = plan.slice_ms > 20 || needs.rotates ? 2 : 4;
    // Each process has a bias of its own, so where few would fit, shorter ones are worth more.
    plan.volleys_ms = std::max({needs.rotates ? 40.0 : 90.0, for_fine_margin(needs, 150), 4 * reply_ms});
    plan.volleys_per_run = reply_ms > 3 ? 2 : 4;
    const unsigned at_once = needs.connections * needs.pipeline;
    const double that_fit = std::max(1.0, 1 / std::max(reply_ms, 0.001));
    plan.requests_per_connection =
        std::clamp(requests_per_volley / at_once, 1U, static_cast<unsigned>(that_fit));
    return plan;
}

/// A batch is as large as a volley where that takes a few milliseconds, so that the two cost alike.
void fit_route_batches(PairPlan& plan, const Needs& needs) {
    constexpr double batch_ms = 8;
    constexpr double all_rounds_ms = 80;
    double round_ms = 0;
    for (const std::optional<Duration> time : needs.visit_times) {
        const double each_ms = std::max(in_ms(time.value_or(0s)), 0.001);
        const double most = std::min(needs.connections * needs.pipeline, requests_per_volley);
        plan.route_batches.push_back(time ? static_cast<unsigned>(std::clamp(batch_ms / each_ms, 1.0, most))
                                          : 0);
        round_ms += 0.2 + each_ms * (plan.route_batches.back() + 1);
    }
    if (round_ms > 0)
        plan.route_rounds = static_cast<unsigned>(std::clamp(all_rounds_ms / round_ms, 2.0, 6.0));
}

}  // namespace

PairPlan short_plan(const Needs& needs) {
    const double reply_ms = in_ms(needs.loaded_latency);
    const bool polls = needs.may_poll && reply_ms <= slowest_volley_ms;
    PairPlan plan = polls && needs.suits_volleys ? volley_plan(needs) : PairPlan{};
    plan.polls = polls;
    plan.varies = needs.varies;
    fit_route_batches(plan, needs);
    plan.warmup_ms = needs.warmup ? in_ms(*needs.warmup) : std::max(plan.warmup_ms, needs.connections / 10.0);
    if (needs.unloaded_latency > 5ms) plan.unloaded_slices = 2;
    if (plan.volleys_ms > 0) {
        plan.cycles = static_cast<unsigned>(std::max(1.0, measuring_ms(plan, needs, 0) / load_ms(plan)));
        return plan;
    }
    fit_slices(plan, reply_ms);
    const double each_ms = std::max(150.0, measuring_ms(plan, needs, for_fine_margin(needs, 450)));
    plan.slices = even_at_least(each_ms / (plan.lead_in_ms + plan.slice_ms), 2);
    return plan;
}

PairPlan scouting_plan(PairPlan plan) {
    plan.rate_slice_ms = 0;
    plan.cycles = 1;
    if (plan.volleys_ms > 0) {
        // As long as one that ends in long slices, so that it meets the same timers.
        plan.cycles = static_cast<unsigned>(std::max(2.0, std::round((scouting_ms + 200) / load_ms(plan))));
        return plan;
    }
    plan.slices = even_at_least(scouting_ms / (plan.lead_in_ms + plan.slice_ms), 2);
    if (plan.slice_ms < 200) plan.long_slice_ms = 200;
    return plan;
}

PairPlan long_slice_plan(PairPlan plan) {
    plan.warmup_ms = std::max(plan.warmup_ms, scouting_ms);
    plan.lead_in_ms = 100;
    plan.slice_ms = std::max(plan.slice_ms, 200.0);
    plan.slices = 2;
    plan.cycles = 1;
    plan.volleys_ms = 0;
    return plan;
}

PairPlan turns_plan(PairPlan plan, Duration turn) {
    plan.alone = true;
    plan.paused = false;
    plan.warmup_ms = std::max(plan.warmup_ms, 100.0);
    plan.lead_in_ms = 0;
    plan.slice_ms = in_ms(turn);
    plan.slices = 1;
    plan.cycles = 1;
    plan.volleys_ms = 0;
    return plan;
}

double load_ms(const PairPlan& plan) {
    return plan.cycles * (plan.volleys_ms + plan.slices * (plan.lead_in_ms + plan.slice_ms)) +
           1.5 * plan.long_slice_ms;
}

Duration time_of(const PairPlan& plan, const Needs& needs) {
    const double side_ms =
        plan.warmup_ms + load_ms(plan) + 2 * plan.rate_slice_ms +
        plan.unloaded_slices * std::max(plan.unloaded_slice_ms, in_ms(needs.unloaded_latency));
    return needs.start_time + from_ms(2 * side_ms);
}

std::size_t pairs_for_rare_costs(const PairPlan& plan, const std::vector<Pair>& long_pairs) {
    double missing_ms = load_for_rare_costs_ms;
    for (const Pair& pair : long_pairs) {
        if (is_as_warm(pair, plan)) missing_ms -= load_ms(scouting_plan(plan));
    }
    return static_cast<std::size_t>(std::ceil(std::max(missing_ms, 0.0) / load_ms(plan)));
}

}  // namespace layerbench
