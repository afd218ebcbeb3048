#include "harness/measure/rotations/pairing.hpp"

#include <fmt/format.h>

#include "harness/analysis/rotations/long_pairs.hpp"
#include "harness/analysis/rotations/planning.hpp"
#include "harness/analysis/verdict/routes.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/rotations/pair.hpp"
#include "harness/system/cpu_meter.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr double long_pairs_share_of_time = 0.2;
constexpr std::size_t fewest_without_voting = 4;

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
                  .start_time = a.start_time + b.start_time + a.login_time + b.login_time,
                  .warmup = std::max(base.spec.warmup, head.spec.warmup),
                  .connections = source.connections,
                  .pipeline = source.pipeline,
                  .max_time = pairing.max_time,
                  .margin = margin(),
                  .may_poll = source.may_poll,
                  .suits_volleys =
                      suits_volleys(base, source.server_cpus) && suits_volleys(head, source.server_cpus),
                  .rotates = pairing.rotates,
                  .varies = source.varies};
        needs_.visit_times.resize(source.routes);
        for (const auto& [entry, time] : a.visit_times) {
            if (entry < source.routes) needs_.visit_times[entry] = std::max(time, b.visit_times.at(entry));
        }
    }

    ComparisonSamples run() {
        comparison_.plan = fitted_plan();
        const auto take_all = [&] { take_all_pairs(); };
        if (!pairing_.cut_off) {
            take_all();
        } else if (!run_until(*pairing_.cut_off, take_all)) {
            problems_.note(
                ProblemCode::out_of_time, {},
                "A pair was still going on well after --max-time, and was given up. Raise --max-time, "
                "or use fewer --connections if replies are slow.");
        }
        return std::move(comparison_);
    }

private:
    [[nodiscard]] Duration left() const { return started_ + pairing_.max_time - source_.now(); }

    [[nodiscard]] double margin() const {
        return pairing_.voting ? pairing_.voting->cpu_margin : default_margin;
    }

    /// The share of a server's CPU time that may be used outside the load.
    [[nodiscard]] double tolerated_share() const { return std::max(margin(), 0.01); }

    void take_all_pairs() {
        PairPlan plan = choose_plan();
        Judgement judgement = measure(plan);
        if (const auto readings = judgement.readings_if(VolleyCheck::overruled);
            readings && !judgement.final && has_time_to_start_again(plan)) {
            problems_.note(ProblemCode::overruled, head_.name,
                           why_volleys_were_overruled(*readings, Afterwards::started_again));
            needs_.suits_volleys = false;
            plan = fitted_plan();
            judgement = measure(plan);
        }
        if (plan.alone) return;
        while (casts_doubt(judgement.metrics, comparison_.long_pairs, plan) && may_take_long_pair(plan))
            take_long_pair(plan);
        if (const auto metric = overruled(judgement.metrics, comparison_.long_pairs, plan)) {
            problems_.note(
                ProblemCode::overruled, {},
                fmt::format("Long pairs contradicted the short ones in {}, as a cache effect or a slow "
                            "drift can. The verdict rests on long slices alone, which resolve less.",
                            name_of(*metric)));
            measure(long_slice_plan(plan));
        }
    }

    /// Whether what is left holds more pairs than have been taken.
    [[nodiscard]] bool has_time_to_start_again(const PairPlan& plan) const {
        return left() > time_of(plan, needs_) * static_cast<int>(comparison_.pairs.size());
    }

    /// The plan for what is known of the servers so far.
    [[nodiscard]] PairPlan fitted_plan() const {
        PairPlan plan = short_plan(needs_);
        // Two slices hold enough requests for a p99, unless that would take over a second.
        if (pairing_.rate)
            plan.rate_slice_ms =
                std::max(std::clamp(100e3 / *pairing_.rate, 50.0, 500.0), 2e3 / *pairing_.rate);
        plan.paused = (base_.traits.busy_polls || head_.traits.busy_polls) && !head_.spec.running_at;
        return plan;
    }

    PairPlan choose_plan() {
        if (is_exclusive(base_) && is_exclusive(head_))
            return by_turns("only one copy of the server can run");
        if (comparison_.plan->paused) {
            problems_.note(
                ProblemCode::background_work, head_.traits.busy_polls ? head_.name : base_.name,
                "It works without pause while it has no requests, so each side was stopped between its "
                "slices. Its CPU per request includes the polling, and it burns a CPU when idle too.");
        }
        if (pairing_.most_long_pairs == 0) return fitted_plan();
        scout();
        lengthen_warmup_past_drift();
        for (const Side side : {Side::base, Side::head}) {
            const double share = background_share(comparison_.long_pairs, side);
            // What both sides do alike, such as to collect garbage, is in both their slices and moves no
            // ratio.
            const double other =
                background_share(comparison_.long_pairs, side == Side::base ? Side::head : Side::base);
            if (share - 1.5 * other <= tolerated_share()) continue;
            return by_turns(fmt::format("{} uses {:.0f}% as much CPU without requests as with them",
                                        (side == Side::base ? base_ : head_).name, share * 100));
        }
        return fitted_plan();
    }

    [[nodiscard]] PairPlan by_turns(const std::string& because) {
        problems_.note(
            ProblemCode::by_turns, {},
            fmt::format("{} and {} ran by turns, because {}. Turns resolve far less than pairs: on a "
                        "shared host, changes from about 15%.",
                        base_.name, head_.name, because));
        return turns_plan(fitted_plan(), source_.turn);
    }

    /// Under a polling generator one long pair is enough, unless it shows something.
    void scout() {
        const std::vector<Pair>& seen = comparison_.long_pairs;
        const auto either = [&](double (*share_of)(const std::vector<Pair>&, Side), double limit) {
            return std::max(share_of(seen, Side::base), share_of(seen, Side::head)) > limit;
        };
        take_long_pair(fitted_plan());
        bool wants_all = !fitted_plan().polls || either(background_share, tolerated_share() / 2);
        if (fitted_plan().volleys_ms > 0 && (either(share_outside_volleys, 2 * tolerated_share()) ||
                                             either(background_share, tolerated_share()))) {
            needs_.suits_volleys = false;
            comparison_.long_pairs.clear();
            take_long_pair(fitted_plan());
            wants_all = true;
        }
        const auto may_drift = [&] {
            return may_drift_together(seen) ||
                   (seen.size() < 3 && warmup_from_drift(seen, scouting_plan(fitted_plan()), margin()));
        };
        while ((wants_all || may_drift()) && !(seen.size() > 1 && is_far_from_warm()) &&
               may_take_long_pair(fitted_plan()))
            take_long_pair(fitted_plan());
    }

    [[nodiscard]] bool may_take_long_pair(const PairPlan& plan) const {
        const std::size_t taken = comparison_.long_pairs.size();
        const Duration each = time_of(scouting_plan(plan), needs_);
        return taken < pairing_.most_long_pairs && each <= left() &&
               seconds(each) * static_cast<double>(taken + 1) <=
                   seconds(pairing_.max_time) * long_pairs_share_of_time;
    }

    void take_long_pair(const PairPlan& plan) {
        const PairPlan long_plan = scouting_plan(plan);
        progress_.detail(fmt::format("long pair {}", comparison_.long_pairs.size() + 1));
        const auto began = source_.now();
        comparison_.long_pairs.push_back(source_.measure(long_plan));
        // The very first start may have been the slow one, as when the command also builds.
        const Duration spare = time_of(long_plan, needs_) - (source_.now() - began);
        needs_.start_time -= std::clamp<Duration>(spare, 0s, needs_.start_time);
    }

    [[nodiscard]] bool is_far_from_warm() const {
        return pairing_.aged_cpu_ns && are_still_cold(comparison_.long_pairs, *pairing_.aged_cpu_ns);
    }

    void lengthen_warmup_past_drift() {
        const auto warmup = is_far_from_warm() ? 2 * scouting_ms
                                               : warmup_from_drift(comparison_.long_pairs,
                                                                   scouting_plan(fitted_plan()), margin());
        if (!warmup || needs_.warmup) return;
        needs_.warmup = from_ms(*warmup);
        problems_.note(
            ProblemCode::warm_up, {},
            fmt::format("The cost of a request drifted after the start, so each process was warmed up "
                        "for {:.0f} ms. The figures are those of warm servers; server.warmup sets the time.",
                        *warmup));
    }

    /// Takes pairs afresh. Returns their last judgement, which is empty without a voting.
    Judgement measure(const PairPlan& plan) {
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
        Voting voting = *pairing_.voting;
        voting.more_totals = cut_like(comparison_.long_pairs, plan);
        voting.pairs_for_rare_costs = comparison_.pairs_for_rare_costs =
            pairs_for_rare_costs(plan, comparison_.long_pairs);
        const Checkpoints checkpoints =
            plan_checkpoints(*comparison_.planned_pairs, voting.alpha(), voting.pairs_for_rare_costs);
        if (source_.routes == 0) return judge_in_sequence(voting, checkpoints, next);
        const double z = z_for_routes(checkpoints, source_.routes, voting);
        return judge_in_sequence(voting, checkpoints, next, [&] {
            return are_settled_by_a_route(comparison_.pairs, source_.routes, voting, z);
        });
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

// Threads that take turns on one CPU are woken in an order that differs from process to process, and in a
// volley that order is a good part of the cost.
bool suits_volleys(const Subject& subject, std::size_t cpus) {
    const Traits& traits = subject.traits;
    return !traits.busy_polls && traits.cpu_unavailable.empty() && traits.threads <= CpuMeter::most_threads &&
           (traits.working_threads <= cpus || subject.spec.running_at);
}

PairSource PairSource::for_setup(const Setup& setup) {
    const LoadSpec& load = setup.profile.load;
    return {.connections = load.connections,
            .pipeline = load.pipeline * load.connection.streams,
            .turn = load.duration,
            .may_poll = setup.allows_polling(),
            .server_cpus = setup.cpus.server.size(),
            .varies = setup.scenario.mix_size() > 1 || setup.scenario.has(loadgen::Slot::Kind::variable),
            .routes = setup.profile.requests.size()};
}

ComparisonSamples take_pairs(const PairSource& source, const Subject& base, const Subject& head,
                             const Pairing& pairing, ProblemLog& problems, Progress& progress) {
    return PairScheduler{source, base, head, pairing, problems, progress}.run();
}

ComparisonSamples take_fresh_pairs(Launcher& launcher, const Subject& base, const Subject& head,
                                   const Pairing& pairing, Progress& progress, std::mt19937_64& random) {
    progress.stage(fmt::format("pairs of {} and {}", head.name, base.name));
    PairSource source = PairSource::for_setup(launcher.setup());
    source.measure = [&](const PairPlan& plan) {
        return measure_fresh_pairs(launcher, base, {&head}, plan, random).front();
    };
    return take_pairs(source, base, head, pairing, launcher.problems(), progress);
}

}  // namespace layerbench
