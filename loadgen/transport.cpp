#include "loadgen/transport.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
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

void Transport::finish() {
    ::shutdown(socket_.get(), SHUT_WR);
    close();
}

std::size_t Transport::send(std::string_view bytes) {
    return std::max<ssize_t>(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), 0);
}

std::optional<std::string_view> Transport::receive(std::span<char> buffer) {
    const ssize_t received = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (received < 0 && errno == EAGAIN) return std::nullopt;
    return std::string_view(buffer.data(), std::max<ssize_t>(received, 0));
}

bool Transport::is_all_delivered() const {
    int unacknowledged = 0;
    return ::ioctl(socket_.get(), SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0;
}

bool Transport::was_all_read() const {
    tcp_info info{};
    socklen_t size = sizeof info;
    return ::getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_state == TCP_CLOSE_WAIT && is_all_delivered();
}

bool speaks_tls(const Endpoint& endpoint) {
    using namespace std::string_view_literals;
    Transport transport;
    transport.open(endpoint);
    const auto wait_for = [&](short event) {
        pollfd wanted{transport.descriptor(), event, 0};
        ::poll(&wanted, 1, 500);
    };
    wait_for(POLLOUT);
    // A handshake record that holds a ClientHello with nothing but its version: worth an alert.
    transport.send("\x16\x03\x01\x00\x06\x01\x00\x00\x02\x03\x03"sv);
    wait_for(POLLIN);
    std::array<char, 16> buffer{};
    const std::string_view answer = transport.receive(buffer).value_or("");
    return answer.starts_with("\x15\x03") || answer.starts_with("\x16\x03");
}

}  // namespace layerbench::loadgen
