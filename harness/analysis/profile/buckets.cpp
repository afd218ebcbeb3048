#include "harness/analysis/profile/buckets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr std::size_t functions_kept = 8;

std::vector<Bucket> with_kernel(const Hotspots& hotspots) {
    std::vector<Bucket> all = hotspots.buckets;
    if (hotspots.kernel) all.push_back(*hotspots.kernel);
    return all;
}

double mean_of(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// The variance that comes from there being only so many samples.
double counting_variance(const Bucket& bucket) {
    return bucket.samples == 0
               ? 0
               : bucket.ns_per_request * bucket.ns_per_request / static_cast<double>(bucket.samples);
}

BucketChange change_between(const std::string& name, const Bucket& base, const Bucket& head) {
    const auto at = [](const Bucket& bucket, std::size_t round) {
        return round < bucket.rounds.size() ? bucket.rounds[round] : 0;
    };
    std::vector<double> differences(std::max(base.rounds.size(), head.rounds.size()));
    for (std::size_t round = 0; round < differences.size(); ++round)
        differences[round] = at(head, round) - at(base, round);

    const Estimate estimate = trimmed_mean(differences);
    BucketChange change{name, estimate.centre};
    const double z = two_sided_z(0.01);
    if (const auto spread = estimate.half_width(z)) {
        const double half_width =
            std::max(*spread, z * std::sqrt(counting_variance(base) + counting_variance(head)));
        change.low = estimate.centre - half_width;
        change.high = estimate.centre + half_width;
    }
    return change;
}

}  // namespace

Hotspots sort_into_buckets(const CpuSamples& samples) {
    Hotspots hotspots{.event = samples.event,
                      .requests = std::reduce(samples.requests.begin(), samples.requests.end()),
                      .unavailable = samples.unavailable};
    std::map<std::string, Bucket> buckets;
    if (samples.sees_kernel) buckets[kernel_bucket].rounds.resize(samples.requests.size());
    for (const SampledFunction& function : samples.functions) {
        Bucket& bucket = buckets[function.bucket];
        bucket.samples += function.samples;
        bucket.rounds.resize(function.rounds.size());
        std::ranges::transform(bucket.rounds, function.rounds, bucket.rounds.begin(), std::plus{});
        bucket.functions.push_back(
            {function.name, function.module, function.samples, mean_of(function.rounds)});
    }
    for (auto& [name, bucket] : buckets) {
        bucket.name = name;
        bucket.ns_per_request = mean_of(bucket.rounds);
        if (samples.advice.contains(name)) bucket.advice = samples.advice.at(name);
        sort_largest_first(bucket.functions, &HotFunction::ns_per_request);
        bucket.functions.resize(std::min(bucket.functions.size(), functions_kept));
        name == kernel_bucket ? void(hotspots.kernel = bucket) : hotspots.buckets.push_back(bucket);
    }
    sort_largest_first(hotspots.buckets, &Bucket::ns_per_request);
    return hotspots;
}

std::vector<BucketChange> bucket_changes(const Hotspots& base, const Hotspots& head) {
    std::map<std::string, std::pair<Bucket, Bucket>> sides;
    for (const Bucket& bucket : with_kernel(base)) sides[bucket.name].first = bucket;
    for (const Bucket& bucket : with_kernel(head)) sides[bucket.name].second = bucket;
    std::vector<BucketChange> changes;
    changes.reserve(sides.size());
    for (const auto& [name, both] : sides) changes.push_back(change_between(name, both.first, both.second));
    sort_largest_first(changes, &BucketChange::ns_per_request);
    return changes;
}

}  // namespace layerbench
