#pragma once

#include <array>
#include <optional>
#include <vector>

#include "event.hpp"
#include "telemetry.hpp"

namespace layerbench::probe {

/// Pairs the start and the end of operations by label and id, whichever arrives first. Its size is
/// fixed, and every event that it gives up on is counted.
class PairTable {
public:
    explicit PairTable(std::size_t capacity);

    /// Takes a start or an end. Returns the operation's length if that completes it.
    std::optional<Ticks> add(const Event& event, Unpaired& lost);

    /// Gives up on starts from before `oldest_start`, and on ends from before `oldest_end`.
    void expire(Ticks oldest_start, Ticks oldest_end, Unpaired& lost);

    void clear();

private:
    using Group = std::array<std::optional<Event>, 4>;

    std::vector<Group> groups_;
    std::size_t waiting_ = 0;
};

}  // namespace layerbench::probe
