#include "durations.hpp"

#include <cmath>

namespace layerbench::probe {
namespace {

std::uint64_t bucket_top(std::uint64_t least) {
    return least + ((std::uint64_t{1} << DurationTally::width_bits(least)) - 1);
}

}  // namespace

std::optional<double> Durations::min() const {
    return count == 0 ? std::nullopt : std::optional{static_cast<double>(min_ns)};
}

std::optional<double> Durations::max() const {
    return count == 0 ? std::nullopt : std::optional{static_cast<double>(max_ns)};
}

std::optional<double> Durations::mean() const {
    return count == 0 ? std::nullopt : std::optional{sum_ns / static_cast<double>(count)};
}

std::optional<double> Durations::deviation() const {
    if (count < 2) return std::nullopt;
    const auto n = static_cast<double>(count);
    return std::sqrt(std::max(0.0, sum_of_squares - sum_ns * sum_ns / n) / (n - 1));
}

std::optional<double> Durations::percentile(double percent) const {
    const double rank = std::ceil(percent * static_cast<double>(count) / 100);
    std::uint64_t seen = 0;
    for (const auto& [least, in_bucket] : buckets) {
        seen += in_bucket;
        if (static_cast<double>(seen) < rank) continue;
        const double middle = (static_cast<double>(least) + static_cast<double>(bucket_top(least))) / 2;
        return std::min(std::max(middle, static_cast<double>(min_ns)), static_cast<double>(max_ns));
    }
    return max();
}

bool Durations::has_grown_from(const Durations& earlier) const {
    return std::all_of(earlier.buckets.begin(), earlier.buckets.end(), [this](const auto& bucket) {
        const auto found = buckets.find(bucket.first);
        return found != buckets.end() && found->second >= bucket.second;
    });
}

Durations& Durations::operator+=(const Durations& other) {
    if (other.count == 0) return *this;
    min_ns = count == 0 ? other.min_ns : std::min(min_ns, other.min_ns);
    max_ns = std::max(max_ns, other.max_ns);
    count += other.count;
    sum_ns += other.sum_ns;
    sum_of_squares += other.sum_of_squares;
    for (const auto& [least, in_bucket] : other.buckets) buckets[least] += in_bucket;
    return *this;
}

Durations& Durations::operator-=(const Durations& earlier) {
    count -= earlier.count;
    sum_ns -= earlier.sum_ns;
    sum_of_squares -= earlier.sum_of_squares;
    for (const auto& [least, in_bucket] : earlier.buckets) {
        if ((buckets[least] -= in_bucket) == 0) buckets.erase(least);
    }
    if (buckets.empty()) return *this = {};
    min_ns = std::max(min_ns, buckets.begin()->first);
    max_ns = std::min(max_ns, bucket_top(buckets.rbegin()->first));
    return *this;
}

Durations DurationTally::durations() const {
    Durations all{0, sum_ns_, sum_of_squares_, min_ns_, max_ns_, {}};
    for (std::size_t index = 0; index < buckets_.size(); ++index) {
        if (buckets_[index] == 0) continue;
        const std::size_t shift = std::max<std::size_t>(index >> step_bits, 1) - 1;
        all.buckets[(index - (shift << step_bits)) << shift] = buckets_[index];
        all.count += buckets_[index];
    }
    return all.count == 0 ? Durations{} : all;
}

}  // namespace layerbench::probe
