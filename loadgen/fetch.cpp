#include "loadgen/fetch.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace layerbench::loadgen {
namespace {

/// Sends `output` while receiving, since a server may answer before it has read everything.
class Conversation {
public:
    Conversation(const Endpoint& endpoint, std::string_view output)
        : socket_{start_connecting(endpoint)}, output_{output} {}

    /// The next bytes: empty once the connection has ended, nothing if none came in a short while.
    std::optional<std::string_view> receive() {
        pollfd wanted{socket_.get(), static_cast<short>(output_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
        ::poll(&wanted, 1, 50);
        if ((wanted.revents & POLLOUT) != 0) {
            const ssize_t sent = ::send(socket_.get(), output_.data(), output_.size(), MSG_NOSIGNAL);
            if (sent > 0) output_.remove_prefix(sent);
        }
        const ssize_t received = ::recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
        if (received < 0 && errno == EAGAIN) return std::nullopt;
        return std::string_view(buffer_.data(), std::max<ssize_t>(received, 0));
    }

private:
    Descriptor socket_;
    std::string_view output_;
    std::array<char, 65'536> buffer_{};
};

}  // namespace

std::variant<Fetched, Fault> fetch(const Endpoint& endpoint, const Workload& workload) {
    std::string request;
    workload.request.append_to(request);
    Conversation conversation{endpoint, request};
    ReplyParser parser{{.answers_head = workload.request.is_head(), .keep_headers = true, .keep_body = true}};
    std::string raw;
    const auto finish = [&] {
        raw.erase(0, parser.reply().interim_bytes);
        return Fetched{parser.reply(), std::move(raw)};
    };
    const auto deadline = Clock::now() + workload.timeout;
    while (Clock::now() < deadline && !workload.cancelled()) {
        auto input = conversation.receive();
        if (!input) continue;
        if (input->empty()) {
            if (parser.ends_at_close()) return finish();
            if (!raw.empty()) return Fault{Fault::Kind::malformed, "closed the connection in mid-reply"};
            return Fault{Fault::Kind::closed, "closed the connection without a reply"};
        }
        raw += *input;
        const auto step = parser.feed(*input);
        if (step == ReplyParser::Step::malformed) {
            return Fault{Fault::Kind::malformed,
                         fmt::format("sent a reply that is not HTTP: {}", parser.error())};
        }
        if (!input->empty()) return Fault{Fault::Kind::surplus, "sent more bytes than its reply announced"};
        if (step == ReplyParser::Step::done) return finish();
        if (raw.size() > max_reply_bytes) return Fault{Fault::Kind::body, "sent a reply of more than 64 MiB"};
    }
    return Fault{Fault::Kind::stalled,
                 fmt::format("gave no whole reply in {:g} s", seconds(workload.timeout))};
}

bool speaks_tls(const Endpoint& endpoint) {
    using namespace std::string_view_literals;
    // A handshake record that holds a ClientHello with nothing but its version: worth an alert.
    Conversation conversation{endpoint, "\x16\x03\x01\x00\x06\x01\x00\x00\x02\x03\x03"sv};
    for (int tries = 0; tries < 10; ++tries) {
        if (const auto input = conversation.receive()) {
            return input->starts_with("\x15\x03") || input->starts_with("\x16\x03");
        }
    }
    return false;
}

}  // namespace layerbench::loadgen
