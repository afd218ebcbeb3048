#include "loadgen/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace layerbench::loadgen {

std::size_t Histogram::bucket_of(std::uint64_t value) const {
    const std::uint64_t shift =
        std::bit_width(value | std::uint64_t{1} << precision_bits_) - precision_bits_ - 1;
    return (shift << precision_bits_) + (value >> shift);
}

std::uint64_t Histogram::middle_of(std::size_t bucket) const {
    const std::uint64_t shift = std::max<std::size_t>(bucket >> precision_bits_, 1) - 1;
    return ((bucket - (shift << precision_bits_)) << shift) + ((std::uint64_t{1} << shift) / 2);
}

void Histogram::record(Duration value, std::uint64_t times) {
    const std::size_t bucket = bucket_of(std::max<Duration::rep>(value.count(), 0));
    if (bucket >= buckets_.size()) buckets_.resize(((bucket >> precision_bits_) + 1) << precision_bits_);
    buckets_[bucket] += times;
    count_ += times;
    max_ = std::max(max_, value);
}

void Histogram::record_spread(Duration least, Duration most, std::uint64_t values) {
    const std::uint64_t groups = std::min<std::uint64_t>(values, 1000);
    for (std::uint64_t group = 1; group <= groups; ++group) {
        record(
            least + (most - least) * static_cast<Duration::rep>(group) / static_cast<Duration::rep>(groups),
            values * group / groups - values * (group - 1) / groups);
    }
}

std::uint64_t Histogram::count_above(Duration value) const {
    if (value >= max_) return 0;
    std::uint64_t above = 0;
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
        if (Duration(middle_of(bucket)) > value) above += buckets_[bucket];
    }
    return above;
}

void Histogram::merge(const Histogram& other) {
    buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
    for (std::size_t i = 0; i < other.buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
    count_ += other.count_;
    max_ = std::max(max_, other.max_);
}

std::vector<std::pair<Duration, std::uint64_t>> Histogram::entries() const {
    std::vector<std::pair<Duration, std::uint64_t>> all;
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
        if (buckets_[bucket] != 0) all.emplace_back(middle_of(bucket), buckets_[bucket]);
    }
    if (!all.empty()) all.back().first = max_;
    return all;
}

std::optional<Duration> Histogram::quantile(double share) const {
    if (count_ == 0) return std::nullopt;
    const double rank = std::max(1.0, std::ceil(share * static_cast<double>(count_)));
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
        seen += buckets_[bucket];
        if (static_cast<double>(seen) >= rank) return std::min(max_, Duration(middle_of(bucket)));
    }
    return max_;
}

}  // namespace layerbench::loadgen
