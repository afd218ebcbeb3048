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
    Histogram() = default;

    /// One that is right to 1%, and an eighth of the size.
    static Histogram coarse() { return Histogram{7}; }

    void record(Duration value, std::uint64_t times = 1);
    /// So many values, evenly spaced above `least` and up to `most`. The time it takes does not grow with
    /// them.
    void record_spread(Duration least, Duration most, std::uint64_t values);
    /// Both must be coarse, or neither.
    void merge(const Histogram& other);

    [[nodiscard]] std::uint64_t count() const { return count_; }
    [[nodiscard]] Duration max() const { return max_; }

    [[nodiscard]] std::uint64_t count_above(Duration value) const;

    /// The smallest value that at least `share` (0 to 1) of the values do not exceed.
    [[nodiscard]] std::optional<Duration> quantile(double share) const;

    /// Values and how often they came, from which `record` makes the same histogram again.
    [[nodiscard]] std::vector<std::pair<Duration, std::uint64_t>> entries() const;

private:
    explicit Histogram(unsigned precision_bits) : precision_bits_{precision_bits} {}

    [[nodiscard]] std::size_t bucket_of(std::uint64_t value) const;
    [[nodiscard]] std::uint64_t middle_of(std::size_t bucket) const;

    unsigned precision_bits_ = 10;  ///< Each power of two is split into 2 to this power of buckets.
    std::vector<std::uint64_t> buckets_;
    std::uint64_t count_ = 0;
    Duration max_{0};
};

}  // namespace layerbench::loadgen
