#include "resources.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>
#include <random>
#include <tuple>

namespace layerbench::probe {
namespace {

std::int64_t nanoseconds_in(timeval time) {
    return (time.tv_sec * 1'000'000 + time.tv_usec) * 1000;
}

}  // namespace

ResourceReading read_resources() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    ResourceReading reading{
        std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count(),
        nanoseconds_in(usage.ru_utime),
        nanoseconds_in(usage.ru_stime),
        {},
        {}};
    // getrusage has a peak too, but it survives exec: it may be the parent's.
    std::ifstream status{"/proc/self/status"};
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with("VmRSS:")) reading.resident_bytes = std::strtoll(&line[6], nullptr, 10) * 1024;
        if (line.starts_with("VmHWM:")) reading.peak_bytes = std::strtoll(&line[6], nullptr, 10) * 1024;
    }
    return reading;
}

std::string process_name() {
    static const unsigned token = std::random_device{}();
    return std::to_string(::getpid()) + "-" + std::to_string(token);
}

std::optional<double> CpuUse::utilisation() const {
    if (wall_ns <= 0) return std::nullopt;
    return static_cast<double>(total_ns()) / static_cast<double>(wall_ns);
}

std::optional<MemoryUse> Resources::memory() const {
    if (windows.empty()) return std::nullopt;
    MemoryUse use;
    for (std::size_t i = 0; i < windows.size(); ++i) {
        const auto& [process, before, after] = windows[i];
        if (!before.resident_bytes || !after.resident_bytes || !after.peak_bytes) return std::nullopt;
        if (i == 0 || windows[i - 1].process != process) use.before_bytes += *before.resident_bytes;
        if (i + 1 < windows.size() && windows[i + 1].process == process) continue;
        use.after_bytes += *after.resident_bytes;
        use.peak_bytes += *after.peak_bytes;
    }
    return use;
}

CpuUse Resources::cpu() const {
    CpuUse use;
    std::map<std::string, std::int64_t> watched;
    for (const auto& [process, before, after] : windows) {
        use.user_ns += after.user_ns - before.user_ns;
        use.kernel_ns += after.kernel_ns - before.kernel_ns;
        use.wall_ns = std::max(use.wall_ns, watched[process] += after.at_ns - before.at_ns);
    }
    return use;
}

Resources& Resources::operator+=(const Resources& other) {
    std::vector<ResourceWindow> all = windows;
    all.insert(all.end(), other.windows.begin(), other.windows.end());
    std::sort(all.begin(), all.end(), [](const ResourceWindow& a, const ResourceWindow& b) {
        return std::tie(a.process, a.before.at_ns) < std::tie(b.process, b.before.at_ns);
    });
    windows.clear();
    for (const ResourceWindow& window : all) {
        if (windows.empty() || windows.back().process != window.process ||
            windows.back().after.at_ns < window.before.at_ns) {
            windows.push_back(window);
        } else if (windows.back().after.at_ns < window.after.at_ns) {
            windows.back().after = window.after;
        }
    }
    return *this;
}

Resources& Resources::operator-=(const Resources& earlier) {
    for (const ResourceWindow& past : earlier.windows) {
        for (ResourceWindow& window : windows) {
            if (window.process != past.process || window.before.at_ns >= past.after.at_ns) continue;
            window.before = past.after.at_ns < window.after.at_ns ? past.after : window.after;
        }
    }
    return *this;
}

}  // namespace layerbench::probe
