#include "harness/system/host.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include <array>
#include <boost/version.hpp>
#include <fstream>

#include "base/text.hpp"
#include "harness/system/cpus.hpp"

namespace layerbench {
namespace {

constexpr std::string_view presence_prefix = "layerbench-harness-";

}  // namespace

std::string field_of(const fs::path& file, std::string_view key) {
    std::ifstream lines{file};
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(key))
            return replace_all(trimmed(line.substr(line.find_first_of(":=") + 1)), "\"", "");
    }
    return {};
}

Host describe_host() {
    utsname system{};
    ::uname(&system);
    const std::string model = field_of("/proc/cpuinfo", "model name");
    return {.cpu = model.empty() ? system.machine : model,
            .cpus = static_cast<unsigned>(allowed_cpus().size()),
            .kernel = system.release,
            .system = field_of("/etc/os-release", "PRETTY_NAME"),
            .libc = std::string{"glibc "} + ::gnu_get_libc_version()};
}

Toolchain describe_toolchain() {
    return {.layerbench = LAYERBENCH_VERSION,
            .compiler = LAYERBENCH_COMPILER,
            .flags = std::string{trimmed(LAYERBENCH_FLAGS)},
            .boost = fmt::format("{}.{}", BOOST_VERSION / 100'000, BOOST_VERSION / 100 % 1000),
            .commit = built_commit()};
}

std::string timestamp_now() {
    const std::time_t now = std::time(nullptr);
    std::tm utc{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &utc));
    return text.data();
}

std::uint64_t peak_memory_bytes() {
    return std::strtoull(field_of("/proc/self/status", "VmHWM").c_str(), nullptr, 10) * 1024;
}

std::uint64_t fitting_descriptor_limit(std::uint64_t soft, std::uint64_t hard) {
    return std::clamp<std::uint64_t>(soft, std::min<std::uint64_t>(hard, 65'536), 1'048'576);
}

std::uint64_t raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = fitting_descriptor_limit(limit.rlim_cur, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

// A socket in the abstract namespace needs no shared folder, and vanishes with its process.
Presence::Presence() : socket_{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"} {
    const std::string name = fmt::format("{}{}", presence_prefix, ::getpid());
    sockaddr_un address{.sun_family = AF_UNIX};
    name.copy(&address.sun_path[1], name.size());
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
    if (::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) socket_ = {};
}

std::vector<pid_t> Presence::others() {
    std::vector<pid_t> found;
    std::ifstream table{"/proc/net/unix"};
    for (std::string line; std::getline(table, line);) {
        const std::size_t at = line.find(presence_prefix);
        if (at == std::string::npos) continue;
        const pid_t process = std::atoi(&line[at + presence_prefix.size()]);
        if (process != ::getpid()) found.push_back(process);
    }
    return found;
}

std::uint64_t affordable_connections(std::size_t servers) {
    return (std::max(raise_descriptor_limit(), reserved_descriptors) - reserved_descriptors) / servers;
}

}  // namespace layerbench
