#pragma once

#include <optional>
#include <vector>

#include "harness/analysis/rotations/pairs.hpp"

// What long pairs show that short ones cannot.
namespace layerbench {

/// The warm-up, in milliseconds, that outlasts the drift in the long pairs; nothing if they show none.
std::optional<double> warmup_from_drift(const std::vector<Pair>& long_pairs, const PairPlan& plan,
                                        double margin);

/// Whether base cost twice as much in every long pair as it is known to once it has run for seconds.
bool are_still_cold(const std::vector<Pair>& long_pairs, double aged_cpu_ns);

/// Whether both sides get cheaper in each of the long pairs. In one or two, that may be the host's doing.
bool may_drift_together(const std::vector<Pair>& long_pairs);

/// The long pairs, cut into samples as long as the plan's pairs. None if the plan warms up for longer than
/// they did, since their servers were then not the same as its own.
std::vector<PairRatios> cut_like(const std::vector<Pair>& long_pairs, const PairPlan& plan);

/// The rate at which `side` used CPU while the other had a slice, as a share of the rate in its own slices.
double background_share(const std::vector<Pair>& pairs, Side side);

/// The share of `side`'s CPU time in the spells of volleys that fell in no volley that could be read: it was
/// used between them, or by processes that came and went, or the server did not go back to sleep.
double share_outside_volleys(const std::vector<Pair>& pairs, Side side);

/// Whether the long pairs are far enough from a voting timing's short estimate to call for more of them.
bool casts_doubt(const Contrasts& by_short_pairs, const std::vector<Pair>& long_pairs, const PairPlan& plan);

/// A voting timing whose short estimate is that far off, and outside the long pairs' own 99% interval.
std::optional<Metric> overruled(const Contrasts& by_short_pairs, const std::vector<Pair>& long_pairs,
                                const PairPlan& plan);

}  // namespace layerbench
