#pragma once

#include <cstdint>
#include <vector>

#include "harness/measure/rotations/rotated_server.hpp"
#include "harness/system/quota_pacer.hpp"

namespace layerbench {

/// Sustained load on all the profile's connections, slice by slice. Every server gets the same requests,
/// whatever its speed, so all are equally old.
class Life {
public:
    Life(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed);
    Life(Life&&) = delete;
    ~Life();

    /// A slice for each server, in an order that turns round each time. Returns them by the servers' places.
    std::vector<Spent> take_slices();

    /// Notes any of a server's processes that has ended since the first slice.
    void look_for_lost_processes();

private:
    /// Latencies since the last reading, of the whole load and of each route.
    struct Latencies {
        loadgen::Histogram all;
        std::vector<loadgen::RouteTally> routes;
    };

    [[nodiscard]] std::uint64_t requests_in_slice() const;
    void take_at_rate(std::size_t place, std::uint64_t seed);
    void drop_times_if_throttled(LoadReport& report);
    void add_latencies(std::size_t place, const LoadReport& report);
    void keep_costs(const std::vector<Spent>& slices);
    void keep_latencies(std::optional<std::size_t> route);

    RotatedServers& servers_;
    const RotationPlan& plan_;
    const LoadSpec& load_;
    std::uint64_t seed_;
    unsigned slices_ = 0;
    Duration slowest_total_{0};  ///< With `requests_`: the pace of the slowest so far.
    std::uint64_t requests_ = 0;
    std::vector<Latencies> latencies_;
    QuotaPacer quota_;
    std::vector<std::vector<pid_t>> processes_;
};

}  // namespace layerbench
