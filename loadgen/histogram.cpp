#include "loadgen/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace layerbench::loadgen {
namespace {

// Each power of two is split into 1024 buckets, so a bucket is at most 0.1% wide.
constexpr unsigned precision_bits = 10;
constexpr std::uint64_t per_octave = 1U << precision_bits;

std::size_t bucket_of(std::uint64_t value) {
    const auto shift = std::bit_width(value | per_octave) - precision_bits - 1;
    return shift * per_octave + (value >> shift);
}

std::uint64_t middle_of(std::size_t bucket) {
    const std::uint64_t shift = bucket < per_octave ? 0 : bucket / per_octave - 1;
    return ((bucket - shift * per_octave) << shift) + ((std::uint64_t{1} << shift) / 2);
}

}  // namespace

void Histogram::record(Duration value, std::uint64_t times) {
    const std::size_t bucket = bucket_of(std::max<Duration::rep>(value.count(), 0));
    if (bucket >= buckets_.size()) buckets_.resize((bucket / per_octave + 1) * per_octave);
    buckets_[bucket] += times;
    count_ += times;
    max_ = std::max(max_, value);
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
