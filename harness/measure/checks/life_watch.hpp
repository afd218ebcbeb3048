#pragma once

#include <vector>

#include "harness/measure/checks/check_steps.hpp"
#include "harness/measure/rotations/rotated_server.hpp"

namespace layerbench {

/// Follows servers through a life, block by block: what they hold, what a request costs, and the longest
/// reply.
class LifeWatch {
public:
    static constexpr int fewest_blocks = 8;

    LifeWatch(CheckedServers& servers, Duration age);

    /// A slice of each server. With the last, the servers get their series.
    void add(const std::vector<Spent>& slices);

    [[nodiscard]] bool is_over() const { return is_over_; }

    /// The life must then end, to spare the host.
    [[nodiscard]] bool has_grown_too_far() const { return is_over_ && has_grown_too_far_; }

private:
    struct Block {
        Footprint footprint;
        double requests = 0;
        double cpu_ns = 0;
        Duration longest_reply{0};
        Duration longest_stall{0};  ///< By how much a reply took longer than those around it.
    };

    void weigh_servers();
    void record(std::size_t place);

    CheckedServers& servers_;
    Duration age_;
    Clock::time_point began_ = Clock::now();
    Clock::time_point looked_at_;
    std::vector<Footprint> at_birth_;
    std::vector<std::vector<Block>> blocks_;  ///< By server. The last is the one in progress.
    bool has_grown_too_far_ = false;
    bool is_over_ = false;
};

}  // namespace layerbench
