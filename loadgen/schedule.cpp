#include "loadgen/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "loadgen/variable.hpp"

namespace layerbench::loadgen {

Burst Burst::share(std::size_t parts, std::size_t index) const {
    Burst part = *this;
    if (seed) part.seed = seed_for(*seed, index);
    if (rate) {
        const double due = std::max(0.0, std::ceil(*rate * seconds(time) - phase - 1e-6));
        part.requests = std::min(requests, static_cast<std::uint64_t>(due));
        part.rate = *rate / static_cast<double>(parts);
        part.phase = (static_cast<double>(index) + phase) / static_cast<double>(parts);
    }
    part.requests = share_of(part.requests, parts, index);
    return part;
}

}  // namespace layerbench::loadgen
