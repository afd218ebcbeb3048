#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>

namespace layerbench::probe {

/// A distribution of durations. Statistics are in nanoseconds, and absent when it is empty.
struct Durations {
    std::uint64_t count = 0;
    double sum_ns = 0;
    double sum_of_squares = 0;
    std::uint64_t min_ns = 0;
    std::uint64_t max_ns = 0;
    /// How many fell in each bucket, by the bucket's least value. There are 32 buckets to a doubling.
    std::map<std::uint64_t, std::uint64_t> buckets;

    [[nodiscard]] std::optional<double> min() const;
    [[nodiscard]] std::optional<double> max() const;
    [[nodiscard]] std::optional<double> mean() const;
    /// The sample standard deviation, which needs two durations.
    [[nodiscard]] std::optional<double> deviation() const;
    /// By nearest rank, and within 1.6%. `percent` runs from 0 to 100.
    [[nodiscard]] std::optional<double> percentile(double percent) const;

    /// Whether `earlier` could be an earlier state of this distribution.
    [[nodiscard]] bool has_grown_from(const Durations& earlier) const;

    Durations& operator+=(const Durations& other);
    /// Takes away an earlier state of the same distribution. The extremes are then good to a bucket.
    Durations& operator-=(const Durations& earlier);
    bool operator==(const Durations&) const = default;
};

/// Gathers a `Durations` without allocating.
class DurationTally {
public:
    void add(std::chrono::nanoseconds duration) noexcept {
        const auto ns = static_cast<std::uint64_t>(std::max<std::int64_t>(duration.count(), 0));
        const auto real = static_cast<double>(static_cast<std::int64_t>(ns));
        sum_ns_ += real;
        sum_of_squares_ += real * real;
        min_ns_ = std::min(min_ns_, ns);
        max_ns_ = std::max(max_ns_, ns);
        const unsigned shift = width_bits(ns);
        ++buckets_[(std::size_t{shift} << step_bits) + (ns >> shift)];
    }

    [[nodiscard]] Durations durations() const;

    /// The bucket that holds `ns` is two to this power wide.
    static constexpr unsigned width_bits(std::uint64_t ns) noexcept {
        return static_cast<unsigned>(std::bit_width(ns >> (step_bits + 1)));
    }

private:
    static constexpr unsigned step_bits = 5;

    double sum_ns_ = 0;
    double sum_of_squares_ = 0;
    std::uint64_t min_ns_ = ~std::uint64_t{0};
    std::uint64_t max_ns_ = 0;
    std::array<std::uint64_t, (64 - step_bits) << step_bits> buckets_{};
};

}  // namespace layerbench::probe
