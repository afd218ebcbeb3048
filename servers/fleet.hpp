#pragma once

#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "servers/options.hpp"
#include "servers/socket.hpp"

namespace layerbench::servers {

/// The reactor threads and listeners that every bundled server runs on. Serves from construction
/// to destruction.
class Fleet {
public:
    Fleet(const Options& options, AcceptHandler on_accept);
    ~Fleet();

    [[nodiscard]] std::uint16_t port() const { return port_; }

    /// Returns once every listener is closed. Open connections go on.
    void stop_accepting();

private:
    class Reactor;

    AcceptHandler on_accept_;
    std::uint16_t port_ = 0;
    std::vector<std::unique_ptr<Reactor>> reactors_;
    std::vector<std::jthread> threads_;
};

}  // namespace layerbench::servers
