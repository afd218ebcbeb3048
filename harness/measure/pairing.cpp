#include "harness/measure/pairing.hpp"

#include <fmt/format.h>

#include "harness/analysis/planning.hpp"
#include "harness/measure/pair.hpp"

namespace layerbench {
namespace {

constexpr double long_pairs_share_of_time = 0.2;
constexpr std::size_t fewest_without_voting = 4;

bool is_exclusive(const Subject& subject) {
    return subject.spec.exclusive || subject.spec.port;
}

/// Chooses the plan of a comparison's pairs, and says when to stop.
class PairScheduler {
public:
    PairScheduler(const PairSource& source, const Subject& base, const Subject& head, const Pairing& pairing,
                  ProblemLog& problems, Progress& progress)
        : source_{source},
          base_{base},
          head_{head},
          pairing_{pairing},
          problems_{problems},
          progress_{progress} {
        const Traits& a = base.traits;
        const Traits& b = head.traits;
        needs_ = {.loaded_latency = std::max(a.loaded_latency, b.loaded_latency),
                  .unloaded_latency = std::max(a.unloaded_latency, b.unloaded_latency),
                  .start_time = a.start_time + b.start_time,
                  .warmup = std::max(base.spec.warmup, head.spec.warmup),
                  .connections = source.connections,
                  .max_time = pairing.max_time,
                  .margin = margin()};
    }

    ComparisonSamples run() {
        PairPlan plan = short_plan(needs_);
        if (is_exclusive(base_) && is_exclusive(head_)) {
            plan = by_turns(plan, "only one copy of the server can run");
        } else if ((base_.traits.busy_polls || head_.traits.busy_polls) && !head_.spec.running_at) {
            plan.paused = true;
            problems_.note(
                ProblemCode::background_work, head_.traits.busy_polls ? head_.name : base_.name,
                "It works without pause while it has no requests, so each side was stopped between its "
                "slices. Its CPU per request includes the polling, and it burns a CPU when idle too.");
        }
        if (!plan.alone && pairing_.most_long_pairs > 0) plan = scout(plan);
        const Contrasts timings = measure(plan);
        if (plan.alone) return std::move(comparison_);
        if (const auto metric = overruled(timings, comparison_.long_pairs, plan)) {
            problems_.note(
                ProblemCode::overruled, {},
                fmt::format("Long pairs contradicted the short ones in {}, as a cache effect or a slow "
                            "drift can. The verdict rests on long slices alone, which resolve less.",
                            name_of(*metric)));
            measure(long_slice_plan(plan));
        }
        return std::move(comparison_);
    }

private:
    [[nodiscard]] Duration left() const { return started_ + pairing_.max_time - source_.now(); }

    [[nodiscard]] double margin() const {
        return pairing_.voting ? pairing_.voting->cpu_margin : default_margin;
    }

    [[nodiscard]] PairPlan by_turns(const PairPlan& plan, const std::string& because) {
        problems_.note(
            ProblemCode::by_turns, {},
            fmt::format("{} and {} ran by turns, because {}. Turns resolve far less than pairs: on a "
                        "shared host, changes from about 15%.",
                        base_.name, head_.name, because));
        return turns_plan(plan, source_.turn);
    }

    PairPlan scout(PairPlan plan) {
        const PairPlan long_plan = scouting_plan(plan);
        const auto affordable = static_cast<unsigned>(seconds(pairing_.max_time) * long_pairs_share_of_time /
                                                      seconds(time_of(long_plan, needs_)));
        const unsigned count = std::clamp(affordable, 1U, pairing_.most_long_pairs);
        for (unsigned i = 1; i <= count; ++i) {
            progress_.detail(fmt::format("long pair {} of {}", i, count));
            const auto began = source_.now();
            comparison_.long_pairs.push_back(source_.measure(long_plan));
            // The very first start may have been the slow one, as when the command also builds.
            const Duration spare = time_of(long_plan, needs_) - (source_.now() - began);
            needs_.start_time -= std::clamp<Duration>(spare, 0s, needs_.start_time);
        }
        if (const auto warmup = warmup_from_drift(comparison_.long_pairs, long_plan, margin());
            warmup && !needs_.warmup) {
            plan.warmup_ms = *warmup;
            problems_.note(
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
            return by_turns(plan, fmt::format("{} uses {:.0f}% as much CPU without requests as with them",
                                              name, share * 100));
        }
        return plan;
    }

    /// Takes pairs afresh. Returns their timings as last judged; none without a voting.
    Contrasts measure(const PairPlan& plan) {
        comparison_.plan = plan;
        comparison_.pairs.clear();
        const auto began = source_.now();
        Duration per_pair = time_of(plan, needs_);
        const auto next = [&]() -> std::optional<PairRatios> {
            const std::size_t done = comparison_.pairs.size();
            if (done >= (pairing_.voting ? 1 : fewest_without_voting) && left() < per_pair)
                return std::nullopt;
            progress_.detail(fmt::format("pair {}", done + 1));
            comparison_.pairs.push_back(source_.measure(plan));
            per_pair = (source_.now() - began) / (done + 1);
            comparison_.seconds_per_pair = seconds(per_pair);
            return ratios_of(comparison_.pairs.back());
        };
        if (!pairing_.voting) {
            while (next()) continue;
            return {};
        }
        comparison_.planned_pairs = std::max<Duration>(left(), 0s) / per_pair;
        const Checkpoints checkpoints =
            plan_checkpoints(*comparison_.planned_pairs, pairing_.voting->alpha());
        Voting voting = *pairing_.voting;
        voting.more_totals = cut_like(comparison_.long_pairs, plan);
        return judge_in_sequence(voting, checkpoints, next).metrics;
    }

    const PairSource& source_;
    const Subject& base_;
    const Subject& head_;
    const Pairing& pairing_;
    ProblemLog& problems_;
    Progress& progress_;
    ComparisonSamples comparison_{base_.name, head_.name};
    Needs needs_;
    Clock::time_point started_ = source_.now();
};

}  // namespace

ComparisonSamples take_pairs(const PairSource& source, const Subject& base, const Subject& head,
                             const Pairing& pairing, ProblemLog& problems, Progress& progress) {
    progress.stage(fmt::format("pairs of {} and {}", head.name, base.name));
    return PairScheduler{source, base, head, pairing, problems, progress}.run();
}

ComparisonSamples take_fresh_pairs(Launcher& launcher, const Subject& base, const Subject& head,
                                   const Pairing& pairing, Progress& progress, std::mt19937_64& random) {
    const PairSource source{
        .measure =
            [&](const PairPlan& plan) { return measure_fresh_pair(launcher, base, head, plan, random); },
        .connections = launcher.setup().profile.load.connections,
        .turn = launcher.setup().profile.load.duration};
    return take_pairs(source, base, head, pairing, launcher.problems(), progress);
}

}  // namespace layerbench
