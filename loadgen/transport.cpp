#include "loadgen/transport.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace layerbench::loadgen {
namespace {

Descriptor network_at(const std::string& process) {
    return Descriptor{::open(("/proc/" + process + "/ns/net").c_str(), O_RDONLY | O_CLOEXEC)};
}

/// While it lives, the sockets that this thread makes belong to that process's network. They stay there.
class InNetwork {
public:
    explicit InNetwork(pid_t process) {
        if (process == 0) return;
        home_ = network_at("thread-self");
        // A process that may not come back must not leave.
        is_inside_ = ::setns(home_.get(), CLONE_NEWNET) == 0 &&
                     ::setns(network_at(std::to_string(process)).get(), CLONE_NEWNET) == 0;
    }
    InNetwork(InNetwork&&) = delete;
    ~InNetwork() {
        if (is_inside_) ::setns(home_.get(), CLONE_NEWNET);
    }

    [[nodiscard]] bool is_inside() const { return is_inside_; }

private:
    Descriptor home_;
    bool is_inside_ = false;
};

template <typename Address>
Descriptor connect_to(const Endpoint& endpoint, int family, const Address& address, bool is_narrow) {
    const pid_t other = endpoint.is_loopback() ? endpoint.network_of : 0;
    const InNetwork network{other};
    Descriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                      "opening a connection (see ulimit -n)"};
    // That network has ended, which reads as a refusal. The same port of our own is somebody else's.
    if (other != 0 && !network.is_inside()) return socket;
    const int on = 1;
    const linger reset{1, 0};
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (is_narrow) {
        const int segment_bytes = 1460;
        const int buffer_bytes = 4096;
        ::setsockopt(socket.get(), IPPROTO_TCP, TCP_MAXSEG, &segment_bytes, sizeof segment_bytes);
        ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    }
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
        errno != EINPROGRESS && errno != ECONNREFUSED) {
        throw_errno("connecting");
    }
    return socket;
}

Descriptor connect_to_path(const std::string& path) {
    Descriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
                      "opening a connection (see ulimit -n)"};
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, longest_socket_path);
    const timeval patience{2, 0};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
        errno == EACCES)
        throw_errno("connecting to " + path);
    ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
    return socket;
}

}  // namespace

std::string Endpoint::authority() const {
    return address.find(':') == std::string::npos ? fmt::format("{}:{}", address, port)
                                                  : fmt::format("[{}]:{}", address, port);
}

bool may_enter_network_of(pid_t process) {
    return InNetwork{process}.is_inside();
}

Descriptor start_connecting(const Endpoint& endpoint, bool is_narrow) {
    if (endpoint.is_unix()) return connect_to_path(endpoint.path);
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
    if (::inet_pton(AF_INET, endpoint.address.c_str(), &v4.sin_addr) == 1)
        return connect_to(endpoint, AF_INET, v4, is_narrow);
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
    if (::inet_pton(AF_INET6, endpoint.address.c_str(), &v6.sin6_addr) == 1)
        return connect_to(endpoint, AF_INET6, v6, is_narrow);
    throw std::invalid_argument{endpoint.address + " is not an IP address"};
}

void Transport::open(const Endpoint& endpoint, const TlsClient* tls, bool is_narrow) {
    socket_ = start_connecting(endpoint, is_narrow);
    is_unix_ = endpoint.is_unix();
    was_reset_ = false;
    if (tls != nullptr) tls_ = std::make_unique<TlsSession>(*tls, ticket_);
}

bool Transport::found_queue_full(int& tries_left) const {
    pollfd wanted{socket_.get(), POLLOUT, 0};
    if (tries_left <= 0 || ::poll(&wanted, 1, 1) != 0) return false;
    --tries_left;
    return true;
}

void Transport::close() {
    socket_ = {};
    tls_.reset();
}

void Transport::finish() {
    if (tls_) {
        tls_->say_goodbye();
        send({});
    }
    ::shutdown(socket_.get(), SHUT_WR);
    close();
}

std::size_t Transport::send_raw(std::string_view bytes) {
    return std::max<ssize_t>(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), 0);
}

std::size_t Transport::send(std::string_view bytes) {
    if (!tls_) return send_raw(bytes);
    constexpr std::size_t portion = std::size_t{64} * 1024;
    for (std::size_t taken = 0;;) {
        if (tls_->is_established() && !tls_->has_ended() && taken < bytes.size() &&
            tls_->output().size() < portion) {
            const std::string_view part = bytes.substr(taken, portion);
            tls_->encrypt(part);
            taken += part.size();
        }
        if (!has_backlog()) return taken;
        tls_->mark_sent(send_raw(tls_->output()));
        if (has_backlog()) return taken;
    }
}

Transport::Input Transport::receive_raw(std::span<char> buffer) {
    const ssize_t received = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (received < 0 && errno == EAGAIN) return {.was_empty = true};
    was_reset_ = received < 0;
    if (received <= 0) return {.has_ended = true};
    return {.bytes = std::string_view(buffer.data(), received),
            .may_have_more = received == std::ssize(buffer)};
}

Transport::Input Transport::receive(std::span<char> buffer) {
    if (!tls_) return receive_raw(buffer);
    const std::size_t for_records = (buffer.size() - TlsSession::largest_record) / 2;
    Input input = receive_raw(buffer.first(for_records));
    const TlsSession::Decrypted decrypted = tls_->decrypt(input.bytes, buffer.subspan(for_records));
    input.bytes = decrypted.plain;
    input.tls_records = decrypted.records;
    input.has_ended = input.has_ended || tls_->has_ended();
    return input;
}

bool Transport::is_all_delivered() const {
    int unacknowledged = 0;
    return !has_backlog() &&
           (is_unix_ || (::ioctl(socket_.get(), SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0));
}

bool Transport::was_all_read() const {
    if (is_unix_) return !was_reset_ && !tls_;  // TLS says goodbye before a reset could show.
    tcp_info info{};
    socklen_t size = sizeof info;
    return ::getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_state == TCP_CLOSE_WAIT && is_all_delivered();
}

bool speaks_tls(const Endpoint& endpoint) {
    Transport transport;
    transport.open(endpoint);
    const auto wait_for = [&](short event) {
        pollfd wanted{transport.descriptor(), event, 0};
        ::poll(&wanted, 1, 500);
    };
    wait_for(POLLOUT);
    const TlsClient client{{.tls = TlsSettings{}}};
    TlsTicket none;
    transport.send(TlsSession{client, none}.output());
    wait_for(POLLIN);
    std::array<char, 16> buffer{};
    const std::string_view answer = transport.receive(buffer).bytes;
    return answer.starts_with("\x15\x03") || answer.starts_with("\x16\x03");
}

}  // namespace layerbench::loadgen
