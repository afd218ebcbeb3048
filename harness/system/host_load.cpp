#include "harness/system/host_load.hpp"

#include <algorithm>
#include <limits>
#include <sstream>

#include "base/text.hpp"

namespace layerbench {
namespace {

std::istringstream contents(const fs::path& file) {
    return std::istringstream{try_read(file).value_or("")};
}

/// The folders of a process's cgroup and its ancestors, under both versions' usual mount points.
std::vector<fs::path> cpu_cgroups(const fs::path& root, const std::string& process = "self") {
    std::vector<fs::path> folders;
    auto lines = contents(root / "proc" / process / "cgroup");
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

std::optional<double> quota_in(const fs::path& cgroup) {
    double quota = 0;
    double period = 0;
    const bool read =
        contents(cgroup / "cpu.max") >> quota >> period ||
        (contents(cgroup / "cpu.cfs_quota_us") >> quota && contents(cgroup / "cpu.cfs_period_us") >> period);
    return read && quota > 0 && period > 0 ? std::optional{quota / period} : std::nullopt;
}

/// The columns of a line of /proc/stat, in ticks.
struct CpuLine {
    std::string name;
    std::int64_t user = 0, nice = 0, system = 0, idle = 0, iowait = 0, irq = 0, softirq = 0, steal = 0;
};

std::optional<CpuLine> next_cpu_line(std::istream& lines) {
    CpuLine line;
    lines >> line.name >> line.user >> line.nice >> line.system >> line.idle >> line.iowait >> line.irq >>
        line.softirq >> line.steal;
    if (!lines || !line.name.starts_with("cpu")) return std::nullopt;
    lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    return line;
}

// Its configuration may be unreadable, and it turns this off on an unsteady clock. But a kernel that only
// samples at each tick finds no time in hard interrupts, since no tick can come during one.
bool clocks_interrupts(const CpuLine& total) {
    return total.irq * 10'000 > total.user + total.nice + total.system;
}

}  // namespace

// Idle time is read, not busy time: a tickless kernel clocks the first and only samples the second.
HostLoad read_host_load(const fs::path& root) {
    static const Duration tick = Duration{1s} / ::sysconf(_SC_CLK_TCK);
    HostLoad load{.at = Clock::now()};
    auto lines = contents(root / "proc/stat");
    const Duration tick_apart = clocks_interrupts(next_cpu_line(lines).value_or(CpuLine{})) ? tick : 0s;
    while (const auto line = next_cpu_line(lines)) {
        load.cpus[std::atoi(&line->name[3])] = {.idle = (line->idle + line->iowait) * tick,
                                                .steal = line->steal * tick,
                                                .soft_interrupts = line->softirq * tick_apart,
                                                .hard_interrupts = line->irq * tick_apart};
    }
    for (const fs::path& cgroup : cpu_cgroups(root)) load.throttled += throttled_time(cgroup);
    return load;
}

bool accounts_interrupts_apart(const fs::path& root) {
    auto lines = contents(root / "proc/stat");
    return clocks_interrupts(next_cpu_line(lines).value_or(CpuLine{}));
}

std::optional<double> cpu_quota(const fs::path& root) {
    std::optional<double> tightest;
    for (const fs::path& cgroup : cpu_cgroups(root)) {
        if (const auto quota = quota_in(cgroup)) tightest = std::min(tightest.value_or(*quota), *quota);
    }
    return tightest;
}

std::optional<OwnQuota> own_quota_of(pid_t process, const fs::path& root) {
    const std::vector<fs::path> ours = cpu_cgroups(root);
    for (const fs::path& cgroup : cpu_cgroups(root, std::to_string(process))) {
        const auto quota = quota_in(cgroup);
        if (quota && std::ranges::count(ours, cgroup) == 0) return OwnQuota{*quota, throttled_time(cgroup)};
    }
    return std::nullopt;
}

}  // namespace layerbench
