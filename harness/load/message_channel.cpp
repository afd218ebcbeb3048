#include "harness/load/message_channel.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cstring>

namespace layerbench {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{256} << 20;

bool is_ready(const Descriptor& socket, short event, Duration patience) {
    pollfd wanted{socket.get(), event, 0};
    const timespec time = to_timespec(std::max<Duration>(patience, 0s));
    return ::ppoll(&wanted, 1, &time, nullptr) > 0;
}

}  // namespace

MessageChannel::MessageChannel(Descriptor socket) : socket_{std::move(socket)} {
    // A host that vanishes sends no word. These notice within half a minute.
    const auto set = [this](int level, int option, int value) {
        ::setsockopt(socket_.get(), level, option, &value, sizeof value);
    };
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
    set(IPPROTO_TCP, TCP_NODELAY, 1);
}

void MessageChannel::send(const boost::json::object& message) {
    const std::string text = boost::json::serialize(message) + '\n';
    for (std::string_view rest = text; !rest.empty();) {
        if (!is_ready(socket_, POLLOUT, 10s)) throw ChannelBroken{"it takes no data"};
        const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0) throw ChannelBroken{std::strerror(errno)};
        rest.remove_prefix(sent);
    }
}

std::optional<boost::json::object> MessageChannel::receive(Duration patience) {
    const auto deadline = Clock::now() + patience;
    std::size_t end = input_.find('\n');
    while (end == std::string::npos) {
        if (!is_ready(socket_, POLLIN, deadline - Clock::now())) return std::nullopt;
        std::array<char, 65'536> part;
        const ssize_t size = ::recv(socket_.get(), part.data(), part.size(), MSG_DONTWAIT);
        if (size <= 0) throw ChannelBroken{size == 0 ? "the connection closed" : std::strerror(errno)};
        if (input_.size() > max_line_bytes) throw ChannelBroken{"it sent a message that is too long"};
        end = input_.append(part.data(), size).find('\n', input_.size() - size);
    }
    boost::system::error_code error;
    boost::json::value message = boost::json::parse(std::string_view{input_}.substr(0, end), error);
    input_.erase(0, end + 1);
    if (!message.is_object()) throw ChannelBroken{"it sent something that is not a message"};
    return std::move(message.get_object());
}

}  // namespace layerbench
