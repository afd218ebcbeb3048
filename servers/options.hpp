#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "servers/app/settings.hpp"

namespace layerbench::servers {

enum class Kind { epoll, echo, tls, preformatted, beast, nghttp2, stock, app, planted };

enum class Topology {
    reuseport,  ///< Each thread has its own io_context and SO_REUSEPORT listener.
    shared,     ///< All threads run one io_context behind one acceptor.
};

/// Each is empty for OpenSSL's own choice.
struct TlsOptions {
    std::string cert;  ///< Empty for no TLS.
    std::string key;
    std::string version;
    std::string cipher;
    std::string group;
};

struct Options {
    Kind kind = Kind::app;
    std::string address = "127.0.0.1";
    std::uint16_t port = 8080;
    std::string socket;  ///< The path of a Unix socket, in place of those.
    TlsOptions tls;
    bool http2 = false;
    unsigned threads = 1;
    Topology topology = Topology::reuseport;
    std::vector<std::string> reply_files;
    bool tagged = false;            ///< Each request's path starts with a `RouteTag`.
    std::size_t request_bytes = 0;  ///< Zero: echo measures the first request of each connection.
    bool gathers = false;           ///< echo answers all the requests of one read with one write.
    std::chrono::milliseconds timeout{30'000};
    std::chrono::milliseconds drain_time{5'000};
    app::Settings app;
    double extra_cpu_percent = 0;
};

/// The options, or the exit code when there is nothing to run (help was printed, or usage was bad).
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace layerbench::servers
