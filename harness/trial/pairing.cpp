#include "harness/trial/pairing.hpp"

#include <fmt/format.h>

#include "harness/analysis/planning.hpp"
#include "harness/trial/pair.hpp"

namespace layerbench {
namespace {

constexpr double long_pairs_share_of_time = 0.2;
constexpr std::size_t fewest_without_rule = 4;

bool is_exclusive(const Subject& subject) {
    return subject.spec.exclusive || subject.spec.port;
}

class Contest {
public:
    Contest(const Bench& bench, const Subject& base, const Subject& head, const Pairing& pairing,
            Comparison& comparison)
        : bench_{bench}, base_{base}, head_{head}, pairing_{pairing}, comparison_{comparison} {
        const Traits& a = base.traits;
        const Traits& b = head.traits;
        needs_ = {.loaded_latency = std::max(a.loaded_latency, b.loaded_latency),
                  .unloaded_latency = std::max(a.unloaded_latency, b.unloaded_latency),
                  .start_time = a.start_time + b.start_time,
                  .warmup = std::max(base.spec.warmup, head.spec.warmup),
                  .connections = bench.profile.load.connections,
                  .max_time = pairing.max_time,
                  .margin = margin()};
    }

    void run() {
        PairPlan plan = short_plan(needs_);
        if (is_exclusive(base_) && is_exclusive(head_)) {
            plan = by_turns(plan, "only one copy of the server can run");
        } else if ((base_.traits.busy_polls || head_.traits.busy_polls) && !head_.spec.running_at) {
            plan.paused = true;
            bench_.note(
                ProblemCode::background_work, head_.traits.busy_polls ? head_.name : base_.name,
                "It works without pause while it has no requests, so each side was stopped between its "
                "slices. Its CPU per request includes the polling, and it burns a CPU when idle too.");
        }
        if (!plan.alone && pairing_.most_long_pairs > 0) plan = scout(plan);
        measure(plan);
        if (!pairing_.rule || plan.alone) return;
        if (const auto metric = overruled(comparison_.metrics, comparison_.long_pairs, plan)) {
            bench_.note(
                ProblemCode::overruled, {},
                fmt::format("Long pairs contradicted the short ones in {}, as a cache effect or a slow "
                            "drift can. The verdict rests on long slices alone, which resolve less.",
                            name_of(*metric)));
            comparison_.pairs.clear();
            measure(long_slice_plan(plan));
        }
    }

private:
    [[nodiscard]] Duration left() const { return started_ + pairing_.max_time - Clock::now(); }

    [[nodiscard]] double margin() const {
        return pairing_.rule ? pairing_.rule->cpu_margin : Rule{}.cpu_margin;
    }

    [[nodiscard]] PairPlan by_turns(const PairPlan& plan, const std::string& because) const {
        bench_.note(ProblemCode::by_turns, {},
                    fmt::format("{} and {} ran by turns, because {}. Turns resolve far less than pairs: on a "
                                "shared host, changes from about 15%.",
                                base_.name, head_.name, because));
        return turns_plan(plan, bench_.profile.load.duration);
    }

    PairPlan scout(PairPlan plan) {
        const PairPlan long_plan = scouting_plan(plan);
        const auto affordable = static_cast<unsigned>(seconds(pairing_.max_time) * long_pairs_share_of_time /
                                                      seconds(time_of(long_plan, needs_)));
        const unsigned count = std::clamp(affordable, 1U, pairing_.most_long_pairs);
        for (unsigned i = 1; i <= count; ++i) {
            bench_.job.progress.detail(fmt::format("long pair {} of {}", i, count));
            const auto began = Clock::now();
            comparison_.long_pairs.push_back(measure_pair(bench_, base_, head_, long_plan));
            // The very first start may have been the slow one, as when the command also builds.
            const Duration spare = time_of(long_plan, needs_) - (Clock::now() - began);
            needs_.start_time -= std::clamp<Duration>(spare, 0s, needs_.start_time);
        }
        if (const auto warmup = warmup_from_drift(comparison_.long_pairs, long_plan, margin());
            warmup && !needs_.warmup) {
            plan.warmup_ms = *warmup;
            bench_.note(
                ProblemCode::warm_up, {},
                fmt::format(
                    "The cost of a request drifted after the start, so each process was warmed up "
                    "for {:.0f} ms. The figures are those of warm servers; server.warmup sets the time.",
                    *warmup));
        }
        for (const Side side : {Side::base, Side::head}) {
            const double share = background_share(comparison_.long_pairs, side);
            if (share <= std::max(margin(), 0.01)) continue;
            const std::string& name = (side == Side::base ? base_ : head_).name;
            return by_turns(
                plan, fmt::format("{} uses {:.0f}% of a CPU while it has no requests", name, share * 100));
        }
        return plan;
    }

    void measure(const PairPlan& plan) {
        comparison_.plan = plan;
        std::vector<PairRatios> ratios;
        const auto began = Clock::now();
        Duration per_pair = time_of(plan, needs_);
        const auto next = [&]() -> std::optional<PairRatios> {
            const std::size_t done = comparison_.pairs.size();
            if (done > 0) per_pair = (Clock::now() - began) / done;
            if (done >= (pairing_.rule ? 1 : fewest_without_rule) && left() < per_pair) return std::nullopt;
            bench_.job.progress.detail(fmt::format("pair {}", done + 1));
            return ratios_of(comparison_.pairs.emplace_back(measure_pair(bench_, base_, head_, plan)));
        };
        if (!pairing_.rule) {
            while (const auto pair = next()) ratios.push_back(*pair);
            comparison_.metrics = estimate(ratios);
        } else {
            const Looks looks = plan_looks(
                static_cast<std::size_t>(std::max<Duration>(left(), 0s) / per_pair), pairing_.rule->alpha());
            Rule rule = *pairing_.rule;
            if (base_.traits.busy_polls != head_.traits.busy_polls)
                rule.only_poller = head_.traits.busy_polls ? Side::head : Side::base;
            const Judgement judgement = judge_in_sequence(rule, looks, next);
            comparison_.metrics = judgement.metrics;
            comparison_.verdict = judgement.verdict;
            comparison_.decided_by = judgement.decided_by;
            const auto more = more_pairs_needed(judgement);
            comparison_.more_seconds_needed = more ? std::optional{*more * seconds(per_pair)} : std::nullopt;
        }
        for (const Subject* side : {&base_, &head_}) {
            const std::string& reason = side->traits.cpu_unavailable;
            if (!reason.empty()) comparison_.metrics[Metric::cpu_ns_per_request].unavailable = reason;
        }
        for (auto& [metric, contrast] : comparison_.metrics)
            contrast.method = plan.alone ? Method::turns : Method::pairs;
    }

    const Bench& bench_;
    const Subject& base_;
    const Subject& head_;
    const Pairing& pairing_;
    Comparison& comparison_;
    Needs needs_;
    Clock::time_point started_ = Clock::now();
};

}  // namespace

void compare_by_pairs(const Bench& bench, const Subject& base, const Subject& head, const Pairing& pairing,
                      Comparison& comparison) {
    comparison.base = base.name;
    comparison.head = head.name;
    bench.stage(fmt::format("pairs of {} and {}", head.name, base.name));
    Contest{bench, base, head, pairing, comparison}.run();
}

}  // namespace layerbench
