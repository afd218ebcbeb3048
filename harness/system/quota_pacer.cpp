#include "harness/system/quota_pacer.hpp"

#include <algorithm>

#include "harness/system/host_load.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

/// The kernel's default. The quota is whole again after so long.
constexpr Duration quota_period = 100ms;

/// Bursts do not fall evenly into periods, so on average they use only this share of the quota.
constexpr double share_of_quota = 2.0 / 3;

}  // namespace

QuotaPacer::QuotaPacer(std::size_t cpus, fs::path root)
    : root_{std::move(root)},
      cpus_{static_cast<double>(cpus)},
      quota_{cpu_quota(root_)},
      began_{Clock::now() - quota_period} {}  // What went before was not paced.

std::optional<double> QuotaPacer::duty() const {
    if (quota_.value_or(cpus_) >= cpus_) return std::nullopt;
    return share_of_quota * *quota_ / cpus_;
}

Duration QuotaPacer::fitted(Duration wanted) const {
    return duty() ? std::min(wanted, from_seconds(seconds(quota_period) * *duty())) : wanted;
}

Duration QuotaPacer::rest_after(Duration burst) const {
    return std::min(quota_period, from_seconds(seconds(burst) * (1 / duty().value_or(1) - 1)));
}

void QuotaPacer::begin_burst() {
    if (!quota_) return;
    pause_for(rest_after(Clock::now() - began_));
    throttled_ = read_host_load(root_).throttled;
    began_ = Clock::now();
}

bool QuotaPacer::has_throttled_burst() const {
    return quota_ && read_host_load(root_).throttled > throttled_;
}

}  // namespace layerbench
