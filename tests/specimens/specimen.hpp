#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

// What the specimen servers share. They take the port from PORT, and `name` or `name=value` arguments.
namespace specimen {

class Arguments {
public:
    Arguments(int argc, char** argv) {
        for (int i = 1; i < argc; ++i) {
            const std::string argument = argv[i];
            const std::size_t equals = argument.find('=');
            values_[argument.substr(0, equals)] =
                equals == std::string::npos ? "1" : argument.substr(equals + 1);
        }
    }

    [[nodiscard]] std::string text(const std::string& name, const std::string& otherwise = "") const {
        const auto found = values_.find(name);
        return found == values_.end() ? otherwise : found->second;
    }

    /// Zero when it is not given.
    [[nodiscard]] long operator[](const std::string& name) const { return std::atol(text(name).c_str()); }

private:
    std::map<std::string, std::string> values_;
};

inline void set_option(int socket, int level, int name) {
    const int on = 1;
    ::setsockopt(socket, level, name, &on, sizeof on);
}

/// Understands `port=N`, `ipv6` and `reuseport`.
inline int listen_on_loopback(const Arguments& arguments, const std::string& port_name = "port") {
    const char* given = std::getenv("PORT");
    const auto port = htons(
        static_cast<std::uint16_t>(std::stoi(arguments.text(port_name, given == nullptr ? "8080" : given))));
    const bool ipv6 = arguments["ipv6"] != 0;
    const int listener = ::socket(ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0);
    set_option(listener, SOL_SOCKET, SO_REUSEADDR);
    if (arguments["reuseport"] != 0) set_option(listener, SOL_SOCKET, SO_REUSEPORT);
    const sockaddr_in v4{.sin_family = AF_INET, .sin_port = port, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = in6addr_loopback};
    const int bound = ipv6 ? ::bind(listener, reinterpret_cast<const sockaddr*>(&v6), sizeof v6)
                           : ::bind(listener, reinterpret_cast<const sockaddr*>(&v4), sizeof v4);
    if (bound != 0 || ::listen(listener, 4096) != 0) {
        std::perror("bind");
        std::exit(1);
    }
    return listener;
}

inline int connect_on_loopback(long port) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(port)),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
    if (::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) std::exit(1);
    return socket;
}

inline void send_all(int socket, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent <= 0) return;
        bytes.remove_prefix(sent);
    }
}

/// Counts the empty lines in a connection's input, wherever its reads divide that.
class RequestEnds {
public:
    int count_in(std::string_view input) {
        constexpr std::string_view end = "\r\n\r\n";
        int found = 0;
        for (const char c : input) {
            matched_ = c == end[matched_] ? matched_ + 1 : 0;
            if (matched_ < end.size()) continue;
            matched_ = 0;
            ++found;
        }
        return found;
    }

private:
    std::size_t matched_ = 0;
};

/// Keeps the CPU busy.
inline void spin_for(std::chrono::nanoseconds time) {
    const auto until = std::chrono::steady_clock::now() + time;
    while (std::chrono::steady_clock::now() < until) {
    }
}

/// By the thread's own clock, so a busy host takes nothing off it.
inline void use_cpu(std::chrono::nanoseconds length) {
    const auto cpu_now = [] {
        timespec time{};
        ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
    };
    for (const auto until = cpu_now() + length; cpu_now() < until;) spin_for(std::chrono::microseconds{100});
}

}  // namespace specimen
