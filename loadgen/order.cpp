#include "loadgen/order.hpp"

#include <algorithm>

namespace layerbench::loadgen {

Order::Order(const Scenario& scenario, std::uint64_t seed) : entries_{scenario.entries()} {
    double total = 0;
    for (const unsigned entry : entries_) total += scenario.routes[entry].weight;
    double before = 0;
    for (std::size_t i = 0; i + 1 < entries_.size(); ++i) {
        before += scenario.routes[entries_[i]].weight;
        ends_.push_back(static_cast<std::uint64_t>(std::min(before / total, 1 - 0x1p-53) * 0x1p64));
    }
    restart(seed);
}

void Order::restart(std::uint64_t seed) {
    seed_ = seed;
    point_ = scrambled(seed);
    single_visits_ = 0;
}

Call Order::next(std::optional<unsigned> only) {
    if (only) return {.route = *only, .draw = seed_for(seed_, single_visits_++)};
    // Steps of the golden ratio go round a circle more evenly than any others.
    point_ += 0x9e3779b97f4a7c15;
    return {.route = entries_[std::ranges::upper_bound(ends_, point_) - ends_.begin()], .draw = point_};
}

}  // namespace layerbench::loadgen
