#pragma once

#include <vector>

#include "harness/model/hotspots.hpp"

namespace layerbench {

/// Sums a profile's functions by bucket.
Hotspots sort_into_buckets(const CpuSamples& samples);

/// The most grown first. Rounds are paired by their place.
std::vector<BucketChange> bucket_changes(const Hotspots& base, const Hotspots& head);

}  // namespace layerbench
