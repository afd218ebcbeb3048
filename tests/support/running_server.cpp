#include "tests/support/running_server.hpp"

#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "harness/system/listeners.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench::testing {

bool eventually(const std::function<bool()>& condition) {
    for (const auto deadline = Clock::now() + 30s; Clock::now() < deadline;
         std::this_thread::sleep_for(5ms)) {
        if (condition()) return true;
    }
    return false;
}

RunningServer::RunningServer(const std::string& command)
    : endpoint{.port = free_port()},
      process{{.arguments = in_shell(command),
               .environment = {{"PORT", std::to_string(endpoint.port)}},
               .grace = 10s}} {
    eventually([&] { return !listeners_on(endpoint.port).empty() || process.is_down(); });
    if (listeners_on(endpoint.port).empty())
        throw std::runtime_error{"the server did not start: " + process.stop()};
}

RunningServer::~RunningServer() {
    EXPECT_THAT(process.stop(), ::testing::Not(::testing::ContainsRegex("Sanitizer|runtime error")));
}

pid_t RunningServer::pid() const {
    return descendants_of(process.supervisor()).back();
}

RawClient::RawClient(const loadgen::Endpoint& endpoint) : socket_{start_connecting(endpoint)} {}

bool RawClient::send(std::string_view bytes, Duration patience) {
    while (!bytes.empty()) {
        pollfd wanted{socket_.get(), POLLOUT, 0};
        if (::poll(&wanted, 1, static_cast<int>(patience / 1ms)) <= 0) return false;
        const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent < 0) return false;
        bytes.remove_prefix(sent);
    }
    return true;
}

void RawClient::finish_sending() {
    ::shutdown(socket_.get(), SHUT_WR);
}

bool RawClient::receive() {
    pollfd wanted{socket_.get(), POLLIN, 0};
    if (::poll(&wanted, 1, 30'000) <= 0) throw std::runtime_error{"the server neither answered nor closed"};
    std::array<char, 65'536> buffer{};
    const ssize_t received = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (received > 0) input_.append(buffer.data(), received);
    return received > 0;
}

std::optional<loadgen::Reply> RawClient::reply(bool to_head) {
    loadgen::ReplyParser parser{{.answers_head = to_head, .keep_headers = true, .keep_body = true}};
    do {
        std::string_view rest = input_;
        const auto step = parser.feed(rest);
        input_.erase(0, input_.size() - rest.size());
        if (step == loadgen::ReplyParser::Step::done) return parser.reply();
        if (step == loadgen::ReplyParser::Step::malformed)
            throw std::runtime_error{std::string{parser.error()}};
    } while (receive());
    return std::nullopt;
}

bool RawClient::ends() {
    return input_.empty() && !receive();
}

std::string get(const std::string& path, const std::string& headers) {
    return "GET " + path + " HTTP/1.1\r\nHost: test\r\n" + headers + "\r\n";
}

std::string post(const std::string& path, const std::string& body) {
    return "POST " + path + " HTTP/1.1\r\nHost: test\r\nContent-Length: " + std::to_string(body.size()) +
           "\r\n\r\n" + body;
}

loadgen::Reply ask(const loadgen::Endpoint& endpoint, const std::string& request) {
    RawClient client{endpoint};
    client.send(request);
    return client.reply(request.starts_with("HEAD")).value();
}

std::string header_of(const loadgen::Reply& reply, const std::string& name) {
    for (const auto& header : reply.headers) {
        if (header.name == name) return header.value;
    }
    return {};
}

}  // namespace layerbench::testing
