#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

#include "base/time.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

/// The step in which /proc/stat gives its times.
inline constexpr Duration stat_tick = 10ms;

struct CpuTimes {
    Duration idle{0};
    Duration steal{0};

    /// Spent in interrupts and charged to no process, as by a kernel with IRQ_TIME_ACCOUNTING. Zero on any
    /// other, which charges the process that was running. TCP on loopback is delivered in soft interrupts.
    Duration soft_interrupts{0};
    Duration hard_interrupts{0};
};

/// Running totals. Only differences mean anything.
struct HostLoad {
    Clock::time_point at;
    std::map<int, CpuTimes> cpus;
    Duration throttled{0};  ///< Of our cgroup and its ancestors.
};

/// `root` stands for "/", so that tests can lay out /proc and /sys themselves.
HostLoad read_host_load(const fs::path& root = "/");

/// Whether the kernel charges interrupts to no process.
bool accounts_interrupts_apart(const fs::path& root = "/");

/// The CPUs' worth of time that the tightest cgroup quota over us allows.
std::optional<double> cpu_quota(const fs::path& root = "/");

struct OwnQuota {
    double cpus = 0;
    Duration throttled{0};  ///< So far, summed over the CPUs.
};

/// One that holds this process and not us, as a container's does.
std::optional<OwnQuota> own_quota_of(pid_t process, const fs::path& root = "/");

}  // namespace layerbench
