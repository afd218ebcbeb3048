#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/time.hpp"
#include "loadgen/link.hpp"
#include "loadgen/protocol.hpp"
#include "loadgen/scenario.hpp"

namespace layerbench::loadgen {

/// For reading while a burst goes on.
struct LiveCounts {
    std::atomic<std::uint64_t> replies{0};
    std::atomic<std::uint64_t> failures{0};
};

/// A scenario, and the connections and threads that carry it.
struct Workload {
    Scenario scenario;
    Link link;
    unsigned connections = 1;
    unsigned pipeline = 1;
    unsigned streams = 1;  ///< Visits that each connection carries at a time.
    unsigned threads = 1;
    unsigned requests_per_connection = 0;       ///< Then it is closed, and another opened. Zero for no limit.
    Duration timeout = 10s;                     ///< For one reply.
    const std::atomic<bool>* cancel = nullptr;  ///< Ends any wait early when it turns true.
    LiveCounts* live = nullptr;
    std::uint64_t seed = 1;     ///< Of the order of requests, and of their variables.
    unsigned first_user = 0;    ///< The number of the first connection's user.
    bool shares_login = false;  ///< One connection logs in, and the others are the same user.

    /// Where given, stepped clients have narrow connections, and an HTTP/2 stream takes so much unread.
    std::optional<unsigned> window_bytes;
    bool offers_deflate = false;  ///< To a WebSocket. A reply that takes it up is left compressed.

    /// Where given, each reply is added here whole, and a wrong one only ends its visit. For one thread only.
    std::vector<Fetched>* record = nullptr;

    /// One request at a time on each of so many connections.
    void narrow_to(unsigned few) {
        connections = few;
        pipeline = streams = 1;
    }

    [[nodiscard]] bool cancelled() const { return cancel != nullptr && cancel->load(); }
};

}  // namespace layerbench::loadgen
