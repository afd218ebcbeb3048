#include "harness/model/inside.hpp"

namespace layerbench {

const probe::Snapshot* Inside::own() const {
    const auto activity = [](const probe::Snapshot& snapshot) {
        return snapshot.count() * snapshot.sample_period;
    };
    const auto rank = [&](const probe::Snapshot& snapshot) {
        return std::pair{1 - *snapshot.share(probe::Outcome::success), activity(snapshot)};
    };
    std::uint64_t busiest = 0;
    for (const auto& [dependency, snapshot] : probes) {
        if (dependency.empty()) busiest = std::max(busiest, activity(snapshot));
    }
    const probe::Snapshot* chosen = nullptr;
    for (const auto& [dependency, snapshot] : probes) {
        if (!dependency.empty() || snapshot.count() == 0 || activity(snapshot) < busiest / 100) continue;
        if (chosen == nullptr || rank(snapshot) > rank(*chosen)) chosen = &snapshot;
    }
    return chosen;
}

}  // namespace layerbench
