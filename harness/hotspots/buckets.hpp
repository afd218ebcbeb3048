#pragma once

#include <vector>

#include "harness/hotspots/rules.hpp"
#include "harness/hotspots/samples.hpp"
#include "harness/result/hotspots.hpp"

namespace layerbench {

/// One process under perf.
struct ProfiledRound {
    Samples samples;
    std::uint64_t requests = 0;
    double ns_per_period = 1;
};

/// Puts each sample's innermost frame in its bucket. `rounds` must not be empty.
Hotspots sort_into_buckets(const std::vector<ProfiledRound>& rounds, const BucketRules& rules,
                           bool sees_kernel);

/// The most grown first. Rounds are paired by their place.
std::vector<BucketChange> bucket_changes(const Hotspots& base, const Hotspots& head);

}  // namespace layerbench
