#pragma once

#include "harness/analysis/counts/timeline.hpp"
#include "harness/measure/counts/counters.hpp"
#include "harness/measure/counts/windows.hpp"

namespace layerbench {

/// A counter that is cheap enough to read after every request, and knows where each event came from.
class EventCounter {
public:
    virtual ~EventCounter() = default;

    virtual SourceTotals read() = 0;

    /// The running totals of its metrics.
    virtual Totals totals() = 0;

    /// Whether it is worth the cost to tell the sources apart, from now on.
    virtual void tell_sources_apart(bool /*wanted*/) {}

    /// Gives the sources their names or sites, by their numbers. The server is still running.
    virtual void name(std::map<std::size_t, Source>& sources) = 0;
};

/// For how long a server is watched with no requests.
Duration rest_for(Patience patience);

/// Counts a busy spell. If the server turns out to work without requests too, it counts again, in the spells
/// that tell the clock's work from the requests'. A spell goes on while a large cost has come too seldom, or
/// while `suspected` events for each request have yet to be met.
CountSamples count_events(Pacer& pacer, EventCounter& counter, Patience patience, unsigned most_requests,
                          double suspected = 0);

}  // namespace layerbench
