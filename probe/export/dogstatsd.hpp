#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>

#include "datagram_socket.hpp"
#include "metrics.hpp"

namespace layerbench::probe {

struct DogStatsdOptions {
    std::string prefix = "probe";
    Series::Tags tags;  ///< Added to every series.
    /// How many series have their tags and last reading cached. Any others are dropped and counted.
    std::size_t max_series = 2048;
};

/// Sends metrics to a DogStatsD collector, without ever waiting for it. A count goes as its change since
/// the last call. Durations go as `.count`, `.p50`, `.p99` and `.max` of what has happened since then.
class DogStatsd {
public:
    /// The address is as DatagramSocket takes it.
    explicit DogStatsd(std::string_view address, DogStatsdOptions options = {})
        : socket_{address}, options_{std::move(options)} {}

    /// Call it from one thread at a time, such as from a tracker's `on_sample`.
    void send(const Metrics& metrics);

    /// Lines that the kernel took. Over UDP, some may yet have been lost unseen.
    [[nodiscard]] std::uint64_t sent() const noexcept { return sent_; }
    /// Lines that the collector was too slow or not there to take, and series without room in the cache.
    [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_; }

private:
    struct Cached {
        std::string name;
        std::string tags;
        std::string rate;
        double count = 0;
        Durations durations;
    };

    Cached* cached_for(const Series& series);
    void add_line(const Cached& series, std::string_view suffix, double value, char type);
    void add_durations(Cached& series, const Durations& now);
    void send_pending();

    DatagramSocket socket_;
    DogStatsdOptions options_;
    std::map<std::pair<std::string, Series::Tags>, Cached> cache_;
    std::map<std::string, unsigned> spellings_;
    std::string pending_;
    std::uint64_t pending_lines_ = 0;
    std::atomic<std::uint64_t> sent_{0};
    std::atomic<std::uint64_t> dropped_{0};
};

}  // namespace layerbench::probe
