#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "harness/model/result.hpp"

// Fitting pairs to the servers at hand.
namespace layerbench {

/// The least load on each side of a long pair.
inline constexpr double scouting_ms = 700;

/// What the two sides ask of a plan. Latencies are the slower side's.
struct Needs {
    Duration loaded_latency{0};
    Duration unloaded_latency{0};
    Duration start_time{0};  ///< Of both together.
    std::optional<Duration> warmup;
    unsigned connections = 1;
    unsigned pipeline = 1;
    Duration max_time{0};
    double margin = default_margin;
    bool may_poll = false;       ///< The generator has a CPU of its own.
    bool suits_volleys = false;  ///< As far as is known of the servers.
    bool rotates = false;        ///< More than two servers share each pair's time.
    bool varies = false;
    std::vector<std::optional<Duration>> visit_times;  ///< For each route of a mix. A `then` step has none.
};

/// Volleys where they suit, slices as short as the replies allow, and more of both where processes are slow
/// to start.
PairPlan short_plan(const Needs& needs);

/// A long pair, to watch the processes age. Without volleys, it ends in one long slice each.
PairPlan scouting_plan(PairPlan plan);

/// For when long pairs have shown that short slices mislead.
PairPlan long_slice_plan(PairPlan plan);

/// One side at a time, for one slice of `turn`.
PairPlan turns_plan(PairPlan plan, Duration turn);

/// For how long each side of a pair is under full load, after its warm-up.
double load_ms(const PairPlan& plan);

/// About how long one pair takes.
Duration time_of(const PairPlan& plan, const Needs& needs);

/// Whether a long pair's servers were as warm as those of the plan, so that its load counts with theirs.
inline bool is_as_warm(const Pair& long_pair, const PairPlan& plan) {
    return !plan.alone && plan.warmup_ms <= long_pair.warmup_ms;
}

/// How many pairs of this plan it takes, after these long ones, for a rare cost to have shown itself.
std::size_t pairs_for_rare_costs(const PairPlan& plan, const std::vector<Pair>& long_pairs);

}  // namespace layerbench
