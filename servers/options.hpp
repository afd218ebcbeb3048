#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "servers/app/settings.hpp"

namespace layerbench::servers {

enum class Kind { echo, preformatted, beast, stock, app, planted };

enum class Topology {
    reuseport,  ///< Each thread has its own io_context and SO_REUSEPORT listener.
    shared,     ///< All threads run one io_context behind one acceptor.
};

struct Options {
    Kind kind = Kind::app;
    std::string address = "127.0.0.1";
    std::uint16_t port = 8080;
    unsigned threads = 1;
    Topology topology = Topology::reuseport;
    std::vector<std::string> reply_files;
    bool tagged = false;            ///< Each request's path starts with a `RouteTag`.
    std::size_t request_bytes = 0;  ///< Zero: echo measures the first request of each connection.
    std::chrono::milliseconds timeout{30'000};
    std::chrono::milliseconds drain_time{5'000};
    app::Settings app;
    double extra_cpu_percent = 0;
};

/// The options, or the exit code when there is nothing to run (help was printed, or usage was bad).
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace layerbench::servers
