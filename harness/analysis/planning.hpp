#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "harness/analysis/pairs.hpp"
#include "harness/model/result.hpp"

// Fitting pairs to the servers at hand.
namespace layerbench {

/// What the two sides ask of a plan. Latencies are the slower side's.
struct Needs {
    Duration loaded_latency{0};
    Duration unloaded_latency{0};
    Duration start_time{0};  ///< Of both together.
    std::optional<Duration> warmup;
    unsigned connections = 1;
    Duration max_time{0};
    double margin = default_margin;
};

/// Slices as short as the replies allow, and more of them where processes are slow to start or the margin is
/// fine.
PairPlan short_plan(const Needs& needs);

/// A long pair: many short slices, to watch the processes age, and then one long slice each.
PairPlan scouting_plan(PairPlan plan);

/// For when long pairs have shown that short slices mislead.
PairPlan long_slice_plan(PairPlan plan);

/// One side at a time, for one slice of `turn`.
PairPlan turns_plan(PairPlan plan, Duration turn);

/// About how long one pair takes.
Duration time_of(const PairPlan& plan, const Needs& needs);

/// The warm-up, in milliseconds, that outlasts the drift in the long pairs; nothing if they show none.
std::optional<double> warmup_from_drift(const std::vector<Pair>& long_pairs, const PairPlan& plan,
                                        double margin);

/// The long pairs, cut into samples as long as the plan's pairs. None if the plan warms up for longer than
/// they did, since their servers were then not the same as its own.
std::vector<PairRatios> cut_like(const std::vector<Pair>& long_pairs, const PairPlan& plan);

/// The rate at which `side` used CPU while the other had the load, as a share of the rate under its own load.
double background_share(const std::vector<Pair>& pairs, Side side);

/// A voting timing whose short estimate lies outside the long pairs' own 99% interval, by a gap
/// that matters.
std::optional<Metric> overruled(const Contrasts& by_short_pairs, const std::vector<Pair>& long_pairs,
                                const PairPlan& plan);

}  // namespace layerbench
