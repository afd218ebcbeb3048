#include "loadgen/variable.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench::loadgen {
namespace {

/// Hörmann and Derflinger's rejection-inversion, which needs no table however long the range is. A point is
/// drawn under the curve 1/x, and kept if it falls within the area 1/rank at the top of its rank's strip.
std::uint64_t zipf_rank(std::uint64_t ranks, std::uint64_t random) {
    const double low = std::log(1.5) - 1;
    const double high = std::log(static_cast<double>(ranks) + 0.5);
    for (;; random = seed_for(random, 0)) {
        const double area = low + (high - low) * static_cast<double>(random >> 11) * 0x1p-53;
        const double x = std::exp(area);
        const double rank = std::clamp(std::floor(x + 0.5), 1.0, static_cast<double>(ranks));
        // Most points lie well inside, which spares a logarithm.
        if (rank - x <= 0.44 || area >= std::log(rank + 0.5) - 1 / rank)
            return static_cast<std::uint64_t>(rank);
    }
}

}  // namespace

std::uint64_t Variable::row_for(std::uint64_t random) const {
    return is_zipf ? std::min(rows, zipf_rank(rows, random)) - 1 : random % rows;
}

}  // namespace layerbench::loadgen
