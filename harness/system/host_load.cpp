#include "harness/system/host_load.hpp"

#include <algorithm>
#include <sstream>

#include "base/text.hpp"

namespace layerbench {
namespace {

std::istringstream contents(const fs::path& file) {
    return std::istringstream{try_read(file).value_or("")};
}

/// The folders of our cgroup and its ancestors, under both versions' usual mount points.
std::vector<fs::path> cpu_cgroups(const fs::path& root) {
    std::vector<fs::path> folders;
    auto lines = contents(root / "proc/self/cgroup");
    for (std::string line; std::getline(lines, line);) {
        const std::size_t first = line.find(':');
        const std::size_t second = line.find(':', first + 1);
        if (second == std::string::npos) continue;
        const std::string controllers = line.substr(first + 1, second - first - 1);
        if (!controllers.empty() && std::ranges::count(split(controllers, ","), "cpu") == 0) continue;
        folders.push_back(root / "sys/fs/cgroup" / controllers);
        for (const fs::path& name : fs::path{line.substr(second + 1)}.relative_path()) {
            folders.push_back(folders.back() / name);
        }
    }
    return folders;
}

Duration throttled_time(const fs::path& cgroup) {
    auto fields = contents(cgroup / "cpu.stat");
    std::string key;
    for (std::int64_t value = 0; fields >> key >> value;) {
        if (key == "throttled_usec") return std::chrono::microseconds{value};  // v2
        if (key == "throttled_time") return Duration{value};                   // v1
    }
    return 0s;
}

}  // namespace

// Idle time is read, not busy time: a tickless kernel clocks the first and only samples the second.
HostLoad read_host_load(const std::vector<int>& cpus, const fs::path& root) {
    static const Duration tick = Duration{1s} / ::sysconf(_SC_CLK_TCK);
    HostLoad load{.at = Clock::now()};
    auto lines = contents(root / "proc/stat");
    std::string line;
    std::getline(lines, line);  // The total.
    while (std::getline(lines, line)) {
        int cpu = 0;
        long idle = 0;
        long iowait = 0;
        long steal = 0;
        if (std::sscanf(line.c_str(), "cpu%d %*s %*s %*s %ld %ld %*s %*s %ld", &cpu, &idle, &iowait,
                        &steal) != 4)
            break;
        if (std::ranges::count(cpus, cpu) == 0) continue;
        load.idle += (idle + iowait) * tick;
        load.steal += steal * tick;
    }
    for (const fs::path& cgroup : cpu_cgroups(root)) load.throttled += throttled_time(cgroup);
    return load;
}

std::optional<double> cpu_quota(const fs::path& root) {
    std::optional<double> tightest;
    for (const fs::path& cgroup : cpu_cgroups(root)) {
        double quota = 0;
        double period = 0;
        const bool read = contents(cgroup / "cpu.max") >> quota >> period ||
                          (contents(cgroup / "cpu.cfs_quota_us") >> quota &&
                           contents(cgroup / "cpu.cfs_period_us") >> period);
        if (read && quota > 0 && period > 0)
            tightest = std::min(tightest.value_or(quota / period), quota / period);
    }
    return tightest;
}

}  // namespace layerbench
