#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "loadgen/scenario.hpp"

namespace layerbench::loadgen {

/// One request of a scenario.
struct Call {
    unsigned route = 0;
    std::uint64_t draw = 0;      ///< Picks the variables' rows. The steps of a visit share it.
    std::uint64_t sequence = 0;  ///< Likewise shared. It is set when the visit's first request is written.
    Clock::time_point due;
    unsigned lane = 0;       ///< Which of its connection's streams it takes.
    bool is_sample = false;  ///< Its reply is to be kept whole, which allocates.
};

/// Says which visit comes next. The same seed gives the same visits. Entries are not drawn by chance but
/// spread evenly, so any run of visits holds each entry's share to within a few.
class Order {
public:
    Order(const Scenario& scenario, std::uint64_t seed);

    void restart(std::uint64_t seed);

    /// With `only`, a visit of that entry, which leaves the order of the mix where it was.
    Call next(std::optional<unsigned> only = std::nullopt);

private:
    std::vector<unsigned> entries_;
    std::vector<std::uint64_t>
        ends_;  ///< Each entry has a stretch of the 64-bit circle. All but the last's end.
    std::uint64_t seed_ = 0;
    std::uint64_t point_ = 0;
    std::uint64_t single_visits_ = 0;
};

}  // namespace layerbench::loadgen
