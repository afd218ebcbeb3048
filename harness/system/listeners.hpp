#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <vector>

#include "loadgen/transport.hpp"

namespace layerbench {

struct Listener {
    loadgen::Endpoint endpoint;  ///< A wildcard address is given as that family's loopback.
    std::uint64_t inode = 0;
};

/// Every listening TCP socket in our network namespace, or in that of a process.
std::vector<Listener> all_listeners(pid_t network_of = 0);

/// The same, for kernels without sock_diag. It takes some 10 ms, to walk the table of connections.
std::vector<Listener> listeners_from_proc(pid_t network_of = 0);

std::vector<Listener> listeners_on(std::uint16_t port, pid_t network_of = 0);

/// Every listening Unix stream socket that has a path.
std::vector<Listener> unix_listeners(pid_t network_of = 0);

/// Those on the endpoint's port, or at its path.
std::vector<Listener> listeners_at(const loadgen::Endpoint& endpoint);

/// The inodes of the UDP sockets that are bound to this port.
std::vector<std::uint64_t> udp_sockets_on(std::uint16_t port);

struct SocketOwners {
    std::multimap<std::uint64_t, pid_t> by_inode;
    bool complete = true;  ///< False when some process would not show its descriptors.

    [[nodiscard]] std::vector<pid_t> of(const std::vector<Listener>& listeners) const;
};

SocketOwners socket_owners(const std::vector<pid_t>& processes);

/// A loopback port that nothing holds now, and that no layerbench on this host has lately handed out.
std::uint16_t free_port();

struct OwnListener {
    Descriptor socket;  ///< Non-blocking.
    std::uint16_t port = 0;
};

/// Listens on a free port of one of this host's numeric addresses. Throws std::system_error.
OwnListener listen_at(const std::string& address);

}  // namespace layerbench
