#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/measure/doctor/findings.hpp"
#include "harness/measure/profile/perf_access.hpp"
#include "harness/system/cpu_sharing.hpp"
#include "harness/system/host.hpp"
#include "harness/system/host_load.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/process.hpp"

namespace layerbench {
namespace {

std::string setting(const fs::path& file) {
    return std::string{trimmed(try_read(file, 256).value_or(""))};
}

struct Tool {
    std::string name;
    std::string package;
    std::string purpose;
    std::vector<std::string> trial;  ///< Empty where being installed is enough.
    std::string remedy_if_denied;
};

Finding try_tool(const Tool& tool) {
    if (tool.name == "perf" ? !has_perf() : !find_program(tool.name))
        return {tool.name, "not installed; needed for " + tool.purpose,
                "sudo apt-get install " + tool.package};
    if (tool.trial.empty()) return {tool.name, "installed, for " + tool.purpose};
    const Captured tried = capture({tool.trial});
    if (tried.ok) return {tool.name, "works, for " + tool.purpose};
    const auto lines = split(tried.errors, "\n");
    return {tool.name,
            fmt::format("cannot run ({}); needed for {}", lines.empty() ? "" : lines.front().substr(0, 100),
                        tool.purpose),
            tool.remedy_if_denied};
}

Finding ptrace_scope(const fs::path& root) {
    const std::string scope = setting(root / "proc/sys/kernel/yama/ptrace_scope");
    if (std::atoi(scope.c_str()) < (::geteuid() == 0 ? 3 : 2))
        return {"ptrace", "allowed by kernel.yama.ptrace_scope"};
    return {"ptrace", "kernel.yama.ptrace_scope is " + scope + ", which stops strace and vgdb",
            "sudo sysctl kernel.yama.ptrace_scope=1"};
}

Finding perf_settings(const fs::path& root) {
    const std::string paranoid = setting(root / "proc/sys/kernel/perf_event_paranoid");
    const std::string restricted = setting(root / "proc/sys/kernel/kptr_restrict");
    Finding finding{"perf sysctls",
                    fmt::format("perf_event_paranoid is {}, kptr_restrict is {}", paranoid, restricted)};
    if (::geteuid() != 0 && (std::atoi(paranoid.c_str()) > 1 || restricted != "0")) {
        finding.found += ": the kernel's share of a profile is hidden";
        finding.remedy = "sudo sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0";
    }
    return finding;
}

Finding cpus() {
    const auto& allowed = allowed_cpus();
    if (allowed.size() > 1)
        return {"CPUs", fmt::format("{}, on {} cores", allowed.size(), cores_of(allowed).size())};
    return {"CPUs", "one, which generator and server must share",
            "taskset -c 0,1 layerbench ...  (in Docker: --cpuset-cpus 0,1)"};
}

Finding quota(const fs::path& root) {
    const auto limit = cpu_quota(root);
    if (!limit) return {"CPU quota", "none"};
    if (*limit >= 2) return {"CPU quota", fmt::format("{:g} CPUs", *limit)};
    return {"CPU quota", fmt::format("{:g} CPUs, so turns will be throttled and dropped", *limit),
            "docker run --cpuset-cpus 0,1 ...  (in place of --cpus)"};
}

Finding governor(const fs::path& root) {
    const std::string name = setting(
        root / fmt::format("sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", allowed_cpus().back()));
    if (name.empty()) return {"governor", "none to set, as in a virtual machine"};
    if (name == "performance") return {"governor", name};
    return {"governor", name + ", which adds noise",
            "echo performance | sudo tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"};
}

Finding descriptors() {
    const std::uint64_t limit = raise_descriptor_limit();
    Finding finding{"open files",
                    fmt::format("{}: room for {} connections", limit, limit > 100 ? (limit - 100) / 2 : 0)};
    if (limit < 4096) finding.remedy = "sudo prlimit --pid $$ --nofile=65536";
    return finding;
}

Finding container(const fs::path& root) {
    if (!fs::exists(root / ".dockerenv") && !fs::exists(root / "run/.containerenv"))
        return {"container", "none found"};
    // One end of a veth pair links to an index other than its own. The host's end is in a bridge.
    std::error_code ignored;
    for (const auto& device : fs::directory_iterator{root / "sys/class/net", ignored}) {
        const std::string link = setting(device.path() / "iflink");
        if (link.empty() || link == "0" || link == setting(device.path() / "ifindex") ||
            fs::exists(device.path() / "master"))
            continue;
        return {"container",
                "on a bridged network: loopback is unaffected, but NAT distorts a published port",
                "docker run --network host ..."};
    }
    return {"container", "yes, with no bridged network"};
}

Finding current_load(const fs::path& root) {
    const HostLoad before = read_host_load(root);
    pause_for(500ms);
    const double busy =
        static_cast<double>(allowed_cpus().size()) *
        intrusion_between(before, read_host_load(root), {.server = allowed_cpus()}, {}, {}).other_share;
    Finding finding{"load", fmt::format("{:.1f} of {} CPUs busy", busy, allowed_cpus().size())};
    if (busy > 0.25) finding.remedy = "ps -eo pid,pcpu,comm --sort=-pcpu | head  (and stop what you can)";
    if (const auto others = Presence::others(); !others.empty()) {
        finding.found += fmt::format("; another layerbench is running (process {})", fmt::join(others, ", "));
        finding.remedy = "wait for it to end";
    }
    return finding;
}

}  // namespace

std::vector<Finding> host_findings(const fs::path& root) {
    const std::vector<Tool> tools{
        {"wrk", "wrk", "turns"},
        {"strace",
         "strace",
         "syscall counts",
         {"strace", "-f", "-o", "/dev/null", "true"},
         "docker run --cap-add SYS_PTRACE ...  (or see ptrace below)"},
        {"valgrind",
         "valgrind",
         "instruction counts",
         {"env", "DEBUGINFOD_URLS=", "valgrind", "--command-line-only=yes", "--tool=none", "--quiet", "true"},
         "sudo apt-get install --reinstall valgrind libc6-dbg"},
        {"git", "git", "comparing revisions"},
        {"perf",
         perf_package(root),
         "profiling",
         {"perf", "stat", "-e", "cpu-clock", "true"},
         perf_remedy(root)}};
    std::vector<Finding> findings(tools.size());
    std::ranges::transform(tools, findings.begin(), try_tool);
    findings.insert(findings.end(), {perf_settings(root), ptrace_scope(root), cpus(), quota(root),
                                     governor(root), descriptors(), container(root), current_load(root)});
    return findings;
}

}  // namespace layerbench
