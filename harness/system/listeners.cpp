#include "harness/system/listeners.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <deque>
#include <fstream>
#include <optional>

#include "harness/system/files.hpp"

namespace layerbench {
namespace {

constexpr unsigned listening_state = 0x0A;

std::string reachable_address(int family, const void* bytes) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    ::inet_ntop(family, bytes, text.data(), text.size());
    std::string address = text.data();
    if (address.starts_with("::ffff:")) address.erase(0, 7);
    return address == "0.0.0.0" ? "127.0.0.1" : address == "::" ? "::1" : address;
}

/// Returns false if the kernel lacks sock_diag for this family.
bool ask_kernel(std::uint8_t family, std::vector<Listener>& listeners) {
    const Descriptor socket{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
    struct {
        nlmsghdr header;
        inet_diag_req_v2 request;
    } query{{sizeof query, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
            {family, IPPROTO_TCP, 0, 0, 1U << listening_state}};
    if (!socket || ::send(socket.get(), &query, sizeof query, 0) < 0) return false;
    alignas(nlmsghdr) std::array<char, 32'768> buffer;
    while (true) {
        ssize_t size = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
        if (size <= 0) return false;
        for (auto* message = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(message, size);
             message = NLMSG_NEXT(message, size)) {
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY) {
                return message->nlmsg_type == NLMSG_DONE &&
                       *static_cast<const int*>(NLMSG_DATA(message)) == 0;
            }
            const auto& found = *static_cast<const inet_diag_msg*>(NLMSG_DATA(message));
            listeners.push_back({{reachable_address(family, found.id.idiag_src), ntohs(found.id.idiag_sport)},
                                 found.idiag_inode});
        }
    }
}

/// /proc prints an address as 32-bit words in host order: one for IPv4, four for IPv6.
std::string decode_address(const std::string& hex) {
    std::array<std::uint32_t, 4> words{};
    for (std::size_t i = 0; i < hex.size() / 8; ++i) {
        words.at(i) = static_cast<std::uint32_t>(std::stoul(hex.substr(i * 8, 8), nullptr, 16));
    }
    return reachable_address(hex.size() == 8 ? AF_INET : AF_INET6, words.data());
}

std::ifstream network_table(pid_t network_of, const char* name) {
    return std::ifstream{fmt::format("/proc/{}/net/{}", network_of == 0 ? ::getpid() : network_of, name)};
}

void read_table(pid_t network_of, const char* name, std::vector<Listener>& listeners) {
    std::ifstream table = network_table(network_of, name);
    std::string line;
    std::getline(table, line);
    while (std::getline(table, line)) {
        std::array<char, 33> address{};
        Listener listener{{.network_of = network_of}};
        unsigned state = 0;
        const int fields =
            std::sscanf(line.c_str(), "%*s %32[0-9A-F]:%hx %*s %x %*s %*s %*s %*s %*s %" SCNu64,
                        address.data(), &listener.endpoint.port, &state, &listener.inode);
        if (fields != 4 || state != listening_state) break;  // Listeners come first.
        listener.endpoint.address = decode_address(address.data());
        listeners.push_back(std::move(listener));
    }
}

/// An abstract Unix socket named after the port, which only one process can hold. Empty if one does.
std::optional<Descriptor> claim_port(std::uint16_t port) {
    Descriptor claim{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"};
    sockaddr_un name{.sun_family = AF_UNIX};
    fmt::format_to(&name.sun_path[1], "layerbench-port-{}", port);
    if (::bind(claim.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) return claim;
    if (errno != EADDRINUSE) throw_errno("claiming a free port");
    return std::nullopt;
}

}  // namespace

std::vector<Listener> all_listeners(pid_t network_of) {
    std::vector<Listener> listeners;
    return network_of == 0 && ask_kernel(AF_INET, listeners) && ask_kernel(AF_INET6, listeners)
               ? listeners
               : listeners_from_proc(network_of);
}

std::vector<Listener> listeners_from_proc(pid_t network_of) {
    std::vector<Listener> listeners;
    read_table(network_of, "tcp", listeners);
    read_table(network_of, "tcp6", listeners);
    return listeners;
}

std::vector<Listener> listeners_on(std::uint16_t port, pid_t network_of) {
    std::vector<Listener> listeners = all_listeners(network_of);
    std::erase_if(listeners, [&](const Listener& listener) { return listener.endpoint.port != port; });
    return listeners;
}

std::vector<Listener> unix_listeners(pid_t network_of) {
    constexpr unsigned accepts_connections = 0x10000;
    std::vector<Listener> listeners;
    std::ifstream table = network_table(network_of, "unix");
    for (std::string line; std::getline(table, line);) {
        Listener listener{{.network_of = network_of}};
        unsigned flags = 0;
        int path_at = 0;
        if (std::sscanf(line.c_str(), "%*s %*s %*s %x %*s %*s %" SCNu64 " %n", &flags, &listener.inode,
                        &path_at) != 2)
            continue;
        listener.endpoint.path = line.substr(path_at);
        if ((flags & accepts_connections) != 0 && listener.endpoint.is_unix() &&
            !listener.endpoint.path.starts_with('@'))
            listeners.push_back(std::move(listener));
    }
    return listeners;
}

std::vector<Listener> listeners_at(const loadgen::Endpoint& endpoint) {
    if (!endpoint.is_unix()) return listeners_on(endpoint.port, endpoint.network_of);
    std::vector<Listener> listeners = unix_listeners(endpoint.network_of);
    std::erase_if(listeners, [&](const Listener& listener) {
        // The kernel has the path as its server gave it, which may be relative, or lead through a link.
        const fs::path given{listener.endpoint.path};
        std::error_code absent;
        return given.is_relative() ? !endpoint.path.ends_with("/" + given.lexically_normal().string())
                                   : !fs::equivalent(given, endpoint.path, absent) && given != endpoint.path;
    });
    return listeners;
}

std::vector<std::uint64_t> udp_sockets_on(std::uint16_t port) {
    std::vector<std::uint64_t> inodes;
    for (const char* path : {"/proc/net/udp", "/proc/net/udp6"}) {
        std::ifstream table{path};
        for (std::string line; std::getline(table, line);) {
            std::uint16_t bound = 0;
            std::uint64_t inode = 0;
            if (std::sscanf(line.c_str(), "%*s %*[0-9A-F]:%hx %*s %*s %*s %*s %*s %*s %*s %" SCNu64, &bound,
                            &inode) == 2 &&
                bound == port)
                inodes.push_back(inode);
        }
    }
    return inodes;
}

std::vector<pid_t> SocketOwners::of(const std::vector<Listener>& listeners) const {
    std::vector<pid_t> owners;
    for (const Listener& listener : listeners) {
        for (auto [at, end] = by_inode.equal_range(listener.inode); at != end; ++at) {
            if (std::ranges::count(owners, at->second) == 0) owners.push_back(at->second);
        }
    }
    // Under socket activation init holds the socket too, and its descendants are the whole host.
    if (owners.size() > 1) std::erase(owners, 1);
    return owners;
}

SocketOwners socket_owners(const std::vector<pid_t>& processes) {
    SocketOwners owners;
    for (const pid_t process : processes) {
        std::error_code error;
        for (fs::directory_iterator entry{fmt::format("/proc/{}/fd", process), error};
             entry != fs::directory_iterator{}; entry.increment(error)) {
            std::error_code link_error;
            const std::string target = fs::read_symlink(entry->path(), link_error);
            if (target.starts_with("socket:["))
                owners.by_inode.emplace(std::stoull(target.substr(8)), process);
            if (link_error == std::errc::permission_denied) owners.complete = false;
        }
        if (error == std::errc::permission_denied) owners.complete = false;
    }
    return owners;
}

std::uint16_t free_port() {
    static std::deque<Descriptor> recent;
    while (true) {
        const Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"};
        sockaddr_in address{.sin_family = AF_INET};  // Bound, never listened on: free on every address.
        socklen_t size = sizeof address;
        auto* generic = reinterpret_cast<sockaddr*>(&address);
        if (::bind(socket.get(), generic, size) != 0 || ::getsockname(socket.get(), generic, &size) != 0) {
            throw_errno("finding a free port");
        }
        const std::uint16_t port = ntohs(address.sin_port);
        std::optional<Descriptor> claim = claim_port(port);
        if (!claim) continue;
        recent.push_back(std::move(*claim));
        if (recent.size() > 16) recent.pop_front();
        return port;
    }
}

OwnListener listen_at(const std::string& address) {
    sockaddr_in v4{.sin_family = AF_INET};
    sockaddr_in6 v6{.sin6_family = AF_INET6};
    const bool is_v4 = ::inet_pton(AF_INET, address.c_str(), &v4.sin_addr) == 1;
    if (!is_v4 && ::inet_pton(AF_INET6, address.c_str(), &v6.sin6_addr) != 1)
        throw std::invalid_argument{address + " is not an IP address"};
    auto* bound = is_v4 ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
    socklen_t size = is_v4 ? sizeof v4 : sizeof v6;
    Descriptor socket{::socket(bound->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                      "opening a socket"};
    if (::bind(socket.get(), bound, size) != 0 || ::listen(socket.get(), 64) != 0 ||
        ::getsockname(socket.get(), bound, &size) != 0)
        throw_errno("listening on " + address);
    return {std::move(socket), ntohs(is_v4 ? v4.sin_port : v6.sin6_port)};
}

}  // namespace layerbench
