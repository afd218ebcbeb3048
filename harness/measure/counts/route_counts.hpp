#pragma once

#include "harness/measure/counts/events.hpp"

// Counting a mix: one route after another, in one process.
namespace layerbench {

/// `count_events`, for each route if the profile is a mix.
CountSamples count_routes(Server& server, Pacer& pacer, EventCounter& counter, Patience patience,
                          unsigned most_requests, double suspected = 0);

/// `count_in_windows` likewise. It cannot be read between the steps of a visit, so those count with the
/// first.
CountSamples count_visits(Server& server, Pacer& pacer, Counter counter, unsigned most_requests,
                          const ReadTotals& read);

}  // namespace layerbench
