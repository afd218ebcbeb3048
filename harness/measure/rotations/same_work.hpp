#pragma once

#include <algorithm>
#include <map>

#include "harness/load/load_source.hpp"

namespace layerbench {

/// Where requests differ, a time would end each side's burst at another request. So the first side in a round
/// goes by the time, and the others then make as many visits, in the same order.
class SameWork {
public:
    SameWork(const PairPlan& plan, std::uint64_t seed) : plan_{plan}, seed_{seed} {}

    /// `number` tells the burst from a side's others.
    [[nodiscard]] loadgen::Burst fit(loadgen::Burst burst, std::uint64_t number) const {
        if (!plan_.varies) return burst;
        burst.whole_visits = true;
        burst.seed = seed_for(number);
        if (const auto led = visits_.find(number); led != visits_.end()) {
            burst.requests = led->second;
            burst.time *= longest_following;
        }
        return burst;
    }

    void note(std::uint64_t number, const LoadReport& report) {
        if (!plan_.varies) return;
        std::uint64_t visits = report.requests;
        for (std::size_t route = 0; route < std::min(report.routes.size(), plan_.route_batches.size());
             ++route)
            visits -= plan_.route_batches[route] == 0 ? report.routes[route].requests : 0;
        visits_.try_emplace(number, visits);
    }

    [[nodiscard]] std::uint64_t seed_for(std::uint64_t number) const {
        return loadgen::seed_for(seed_, number);
    }

private:
    static constexpr int longest_following = 8;

    const PairPlan& plan_;
    std::uint64_t seed_;
    std::map<std::uint64_t, std::uint64_t> visits_;
};

}  // namespace layerbench
