#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "loadgen/histogram.hpp"
#include "loadgen/scenario.hpp"

namespace layerbench::loadgen {

/// A reply that was kept whole.
struct Sample {
    unsigned route = 0;
    std::uint64_t draw = 0;  ///< With the route, it says which request was sent.
    Reply reply;
    std::string request;  ///< Its method and path.
};

struct RouteTally {
    std::uint64_t requests = 0;
    std::uint64_t resent = 0;
    Histogram latency = Histogram::coarse();  ///< Of those that succeeded. Kept only in a mix.
};

/// Adds to each route's tally that of `part`.
void merge_routes(std::vector<RouteTally>& routes, const std::vector<RouteTally>& part);

/// What happened in a burst, from its first request to its last reply.
struct Tally {
    std::uint64_t requests = 0;  ///< Answered correctly, or with an expected failure.
    std::uint64_t failures = 0;
    std::uint64_t bytes = 0;
    std::uint64_t reconnects = 0;           ///< Other than those that the workload asked for.
    std::uint64_t replies_before_ends = 0;  ///< On those connections, since each was opened.
    bool may_have_timed_out = false;        ///< They rested: one ended before the burst, or it has a rate.
    std::uint64_t resent = 0;               ///< Left unanswered by a connection that closed without warning.
    std::uint64_t dropped = 0;              ///< Those of them that the server had read, and refused streams.
    std::uint64_t tls_records = 0;          ///< That held replies.
    std::uint64_t resumed = 0;              ///< TLS connections, of those that were answered on.
    std::vector<Sample> samples;
    std::vector<RouteTally> routes;
    std::vector<std::string> secrets;  ///< What a login captured, and its cookies.
    unsigned served_connections = 0;   ///< Those answered at least once before sending stopped.
    bool was_starved = false;  ///< The fault is that new connections waited while the server held idle ones.
    Duration elapsed{0};
    /// Replies a second, up to that moment after the last request at which they are the most. So the wait for
    /// a few late replies, through which no steady load would idle, is left out. It is no more than
    /// connections that each wait so long for a reply could keep up (Little's law).
    double steady_rate = 0;
    Duration cpu{0};           ///< The generator's own, over all its threads, less any polling in vain.
    Histogram latency;         ///< At a fixed rate it holds the unsent too, with their wait so far.
    Histogram good_latency;    ///< Of all but the failures. Kept only when failures are expected.
    std::uint64_t late = 0;    ///< At a fixed rate: sent more than 1 ms after their moment.
    std::uint64_t unsent = 0;  ///< At a fixed rate: still waiting when time ran out.
    Histogram lateness = Histogram::coarse();     ///< At a fixed rate: the generator's own, of all requests.
    Histogram second_half = Histogram::coarse();  ///< At a fixed rate: `latency`, of those due in that half.
    std::optional<Fault> fault;                   ///< The first one, which ended the burst.

    /// Adds what another generator or thread did at the same time.
    void merge(Tally part);

    /// Of the requests that succeeded. Quick failures would flatter the latency.
    [[nodiscard]] Histogram& success_latency() { return failures == 0 ? latency : good_latency; }

    /// Whether a fixed rate was missed by enough to matter.
    [[nodiscard]] bool fell_behind() const { return (late + unsent) * 20 > requests; }
};

}  // namespace layerbench::loadgen
