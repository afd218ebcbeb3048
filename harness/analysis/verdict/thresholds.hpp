#pragma once

#include <cstddef>

// Every number between the readings and a verdict, but for each metric's margin, which is in its row of
// model/metrics.cpp.
namespace layerbench::thresholds {

/// The chance that any interval of a result misses the truth, at any look.
inline constexpr double chance_of_error = 0.01;

/// CPU per request has the finest margin, so it gets this share of that chance. The other voters share the
/// rest equally.
inline constexpr double cpu_share_of_error = 0.5;

/// The samples are looked at each time that measuring has gone on for this much longer. So many looks span
/// an hour.
inline constexpr double growth_between_looks = 1.3;
inline constexpr std::size_t most_looks = 40;

/// By how much the timings of two processes of one program are taken to differ, as a share. It widens an
/// interval that rests on too few processes to tell.
inline constexpr double process_spread = 0.03;

/// The order in which two servers started is taken to matter once its effect is so many standard errors.
inline constexpr double errors_to_show_place = 3;

/// Link order alone has moved CPU per request by 0.8%. Between two files, a change under this share may be no
/// more.
inline constexpr double relink_spread = 0.01;

/// The same as `process_spread` for processes that ran one after the other, and so met the host at different
/// speeds.
inline constexpr double process_spread_alone = 1;

/// The same for a check, as a share of its margin.
inline constexpr double check_spread = 0.5;

/// A timing's finding needs so many rotations, unless it clears its margin by this share as well. A process
/// that compiles itself or fits the cache badly can be off by more than `process_spread`, but not by that.
inline constexpr std::size_t rotations_to_confirm = 3;
inline constexpr double gross_change = 0.25;

/// A side is worse once it has failed under awkward clients in so many passes, and the other in none. What
/// strikes in less than this share of the passes is only noted.
inline constexpr double failures_to_confirm = 6;
inline constexpr double rarest_failure = 0.25;

/// A gain in CPU counts only if sustained load, and the total with dependencies, show this share of it.
inline constexpr double least_gain_sustained = 0.25;

/// A long life, with its shutdown, must keep this share of the gain in its typical slice. Up to half of the
/// work that a head puts off may still be waiting at the end, so the share is well over a half.
inline constexpr double least_gain_kept = 2.0 / 3;

/// The least changes in one route of a mix that matter. A route is measured briefly, and there are many.
inline constexpr double route_cpu_margin = 0.2;
inline constexpr double route_latency_margin = 0.5;

/// A busy host can multiply a tail by this much. So unless its interval says so, p99 leans worse only beyond
/// it.
inline constexpr double tail_noise = 10;

/// A percentile's margin when `--decide-by` names it.
inline constexpr double chosen_latency_margin = 0.15;

/// An unsettled comparison passes only if CPU and req/s are shown to be less than this much worse.
inline constexpr double most_unsettled_loss = 0.10;

}  // namespace layerbench::thresholds
