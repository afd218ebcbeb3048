#include "datagram_socket.hpp"

#include <netdb.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <system_error>

namespace layerbench::probe {
namespace {

socklen_t unix_address(std::string_view path, sockaddr_storage& out) {
    sockaddr_un address{};
    if (path.empty() || path.size() >= sizeof address.sun_path) return 0;
    address.sun_family = AF_UNIX;
    path.copy(address.sun_path, path.size());
    std::memcpy(&out, &address, sizeof address);
    return sizeof address;
}

socklen_t udp_address(std::string_view text, sockaddr_storage& out) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) return 0;
    std::uint16_t port = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + colon + 1, end, port).ptr != end || port == 0) return 0;
    std::string host{text.substr(0, colon)};
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

    addrinfo wanted{};
    wanted.ai_socktype = SOCK_DGRAM;
    addrinfo* found = nullptr;
    if (::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) return 0;
    const addrinfo* chosen = found;  // Collectors often listen on IPv4 alone.
    for (const addrinfo* each = found; each != nullptr && chosen->ai_family != AF_INET; each = each->ai_next)
        chosen = each;
    const socklen_t size = chosen->ai_addrlen;
    std::memcpy(&out, chosen->ai_addr, size);
    ::freeaddrinfo(found);
    return size;
}

}  // namespace

DatagramSocket::DatagramSocket(std::string_view address) {
    address_size_ = address.starts_with("unix://")
                        ? unix_address(address.substr(7), address_)
                        : udp_address(address.substr(address.starts_with("udp://") ? 6 : 0), address_);
    if (address_size_ == 0) {
        throw std::invalid_argument{
            "\"" + std::string{address} +
            "\" is not a collector's address. Write 127.0.0.1:8125 or unix:///run/dsd.socket."};
    }
    socket_ = ::socket(address_.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (socket_ < 0) throw std::system_error{errno, std::generic_category(), "opening a socket for metrics"};
}

DatagramSocket::~DatagramSocket() {
    ::close(socket_);
}

// Only a connected UDP socket learns that nobody listens. Connecting again finds a restarted collector.
bool DatagramSocket::send(std::string_view payload) noexcept {
    if (!connected_)
        connected_ = ::connect(socket_, reinterpret_cast<const sockaddr*>(&address_), address_size_) == 0;
    connected_ = connected_ && ::send(socket_, payload.data(), payload.size(), MSG_NOSIGNAL) >= 0;
    return connected_;
}

}  // namespace layerbench::probe
