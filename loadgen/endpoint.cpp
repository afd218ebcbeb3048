#include "loadgen/endpoint.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <stdexcept>

namespace layerbench::loadgen {
namespace {

template <typename Address>
Descriptor connect_to(int family, const Address& address) {
    Descriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                      "opening a connection (see ulimit -n)"};
    const int on = 1;
    const linger reset{1, 0};
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
        errno != EINPROGRESS && errno != ECONNREFUSED) {
        throw_errno("connecting");
    }
    return socket;
}

}  // namespace

std::string Endpoint::authority() const {
    return address.find(':') == std::string::npos ? fmt::format("{}:{}", address, port)
                                                  : fmt::format("[{}]:{}", address, port);
}

Descriptor start_connecting(const Endpoint& endpoint) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
    if (::inet_pton(AF_INET, endpoint.address.c_str(), &v4.sin_addr) == 1) return connect_to(AF_INET, v4);
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
    if (::inet_pton(AF_INET6, endpoint.address.c_str(), &v6.sin6_addr) == 1) return connect_to(AF_INET6, v6);
    throw std::invalid_argument{endpoint.address + " is not an IP address"};
}

}  // namespace layerbench::loadgen
