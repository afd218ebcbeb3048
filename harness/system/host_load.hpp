#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

/// Running totals for a set of CPUs. Only differences mean anything.
struct HostLoad {
    Clock::time_point at;
    Duration idle{0};
    Duration steal{0};
    Duration throttled{0};  ///< Of our cgroup and its ancestors.
};

/// `root` stands for "/", so that tests can lay out /proc and /sys themselves.
HostLoad read_host_load(const std::vector<int>& cpus, const fs::path& root = "/");

/// The CPUs' worth of time that the tightest cgroup quota over us allows.
std::optional<double> cpu_quota(const fs::path& root = "/");

}  // namespace layerbench
