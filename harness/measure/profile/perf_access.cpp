#include "harness/measure/profile/perf_access.hpp"

#include <linux/capability.h>
#include <unistd.h>

#include <algorithm>

#include "harness/system/cpus.hpp"
#include "harness/system/host.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/process.hpp"

namespace layerbench {
namespace {

constexpr long recordings_at_once = 2;

long kernel_setting(const fs::path& root, const char* name, const char* usual) {
    return std::atol(try_read(root / "proc/sys/kernel" / name).value_or(usual).c_str());
}

/// Root in a container may not, and neither may root in a user namespace.
bool may_lock_any_amount(const fs::path& root) {
    const auto capabilities =
        std::strtoull(field_of(root / "proc/self/status", "CapEff").c_str(), nullptr, 16);
    const bool is_first_namespace =
        try_read(root / "proc/self/uid_map").value_or("4294967295").find("4294967295") != std::string::npos;
    return ((capabilities >> CAP_IPC_LOCK & 1) != 0 && is_first_namespace) ||
           kernel_setting(root, "perf_event_paranoid", "2") < 0;
}

}  // namespace

// Ubuntu's is a script that looks for the running kernel's own.
bool has_perf() {
    return find_program("perf") &&
           capture({{"perf", "--version"}}).errors.find("not found for kernel") == std::string::npos;
}

std::string perf_package(const fs::path& root) {
    const fs::path system = root / "etc/os-release";
    const bool is_ubuntu =
        (field_of(system, "ID=") + field_of(system, "ID_LIKE")).find("ubuntu") != std::string::npos;
    return is_ubuntu ? "linux-tools-$(uname -r)" : "linux-perf";
}

// Debian's and Ubuntu's kernels add the levels above 2, which admit only CAP_SYS_ADMIN.
std::string perf_remedy(const fs::path& root) {
    return std::string{"sudo sysctl kernel.perf_event_paranoid=1  "} +
           (kernel_setting(root, "perf_event_paranoid", "2") > 2
                ? "(for a container, on its host: above 2, the capability PERFMON is not enough)"
                : "(in Docker: --cap-add PERFMON)");
}

long perf_rate_limit(const fs::path& root) {
    return kernel_setting(root, "perf_event_max_sample_rate", "100000");
}

// A user has one allowance for each CPU, which the recordings share. Beyond it, each has RLIMIT_MEMLOCK.
unsigned perf_buffer_kib(unsigned wanted_kib, const fs::path& root) {
    const std::string limits = try_read(root / "proc/self/limits").value_or("");
    const std::string_view name = "Max locked memory";
    long limit_bytes = 0;
    const std::size_t at = limits.find(name);
    const bool is_limited =
        at != std::string::npos && std::sscanf(&limits[at + name.size()], "%ld", &limit_bytes) == 1;
    if (!is_limited || may_lock_any_amount(root)) return wanted_kib;

    const long cpus = std::max(1L, std::ssize(cpus_listed_in(root / "sys/devices/system/cpu/online")));
    const long room_kib = kernel_setting(root, "perf_event_mlock_kb", "516") + limit_bytes / 1024 / cpus;
    const long page_kib = ::sysconf(_SC_PAGESIZE) / 1024;  // Each buffer has one more, for its header.
    unsigned kib = wanted_kib;
    while (kib > page_kib && recordings_at_once * (kib + page_kib) > room_kib) kib /= 2;
    return kib;
}

}  // namespace layerbench
