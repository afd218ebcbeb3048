#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.hpp"

namespace layerbench::loadgen {

/// Durations of any length, to three significant digits. Its size follows the longest duration,
/// not their number, and never passes 450 KB.
class Histogram {
public:
    void record(Duration value, std::uint64_t times = 1);
    void merge(const Histogram& other);

    [[nodiscard]] std::uint64_t count() const { return count_; }
    [[nodiscard]] Duration max() const { return max_; }

    /// The smallest value that at least `share` (0 to 1) of the values do not exceed.
    [[nodiscard]] std::optional<Duration> quantile(double share) const;

    /// Values and how often they came, from which `record` makes the same histogram again.
    [[nodiscard]] std::vector<std::pair<Duration, std::uint64_t>> entries() const;

private:
    std::vector<std::uint64_t> buckets_;
    std::uint64_t count_ = 0;
    Duration max_{0};
};

}  // namespace layerbench::loadgen
