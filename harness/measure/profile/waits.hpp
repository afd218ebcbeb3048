#pragma once

#include <string_view>
#include <vector>

#include "harness/measure/profile/perf.hpp"
#include "harness/measure/profile/profiled_rounds.hpp"
#include "harness/subject/server.hpp"

namespace layerbench {

/// In seconds, by the monotonic clock.
struct Stretch {
    double from = 0;
    double to = 0;
};

struct Switches {
    StackWeights waits;  ///< Their periods are nanoseconds.
    double lost_share = 0;
};

/// Reads what `perf script` prints of context switches. No request was in flight in the `quiet` stretches, so
/// a stack in which any thread spent part of one is where threads idle, and is left out. So is being
/// preempted.
Switches parse_switches(std::string_view text, const std::vector<Stretch>& quiet);

/// Where a running server's threads block while they serve the mix, or visits to one route. Throws
/// PerfUnavailable.
ProfiledRound watch_waits(Server& server, const PerfSetup& perf, Duration time,
                          std::optional<unsigned> route);

}  // namespace layerbench
