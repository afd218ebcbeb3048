#include "harness/system/descriptor_ban.hpp"

#include <algorithm>
#include <cerrno>

#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

/// A new descriptor gets the lowest number that is free, and the limit is on that number.
rlim_t lowest_free_descriptor(pid_t process) {
    const std::vector<int> open = descriptors_of(process);
    int lowest = 1;
    while (std::ranges::count(open, lowest) > 0) ++lowest;
    return lowest;
}

}  // namespace

DescriptorBan::DescriptorBan(const std::vector<pid_t>& processes) {
    for (const pid_t process : processes) {
        rlimit usual{};
        const auto lower = [&] {
            const rlimit lowered{std::min(lowest_free_descriptor(process), usual.rlim_cur), usual.rlim_max};
            return ::prlimit(process, RLIMIT_NOFILE, &lowered, nullptr) == 0;
        };
        if (::prlimit(process, RLIMIT_NOFILE, nullptr, &usual) == 0 && lower()) {
            usual_limits_[process] = usual;
        } else if (errno != ESRCH) {
            holds_ = false;
        }
    }
}

DescriptorBan::~DescriptorBan() {
    for (const auto& [process, usual] : usual_limits_) ::prlimit(process, RLIMIT_NOFILE, &usual, nullptr);
}

}  // namespace layerbench
