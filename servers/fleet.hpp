#pragma once

#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "servers/options.hpp"
#include "servers/socket.hpp"

namespace layerbench::servers {

/// Called on each reactor thread, with its number, before it runs.
using ReactorHandler = std::function<void(const Executor&, unsigned)>;

/// The reactor threads and listeners that every bundled server runs on. Serves from construction
/// to destruction.
class Fleet {
public:
    Fleet(const Options& options, AcceptHandler on_accept, const ReactorHandler& on_reactor);
    ~Fleet();

    [[nodiscard]] std::uint16_t port() const { return port_; }

    /// Returns once every listener is closed. Open connections go on.
    void stop_accepting();

private:
    class Reactor;

    AcceptHandler on_accept_;
    std::uint16_t port_ = 0;
    std::string socket_;
    std::vector<std::unique_ptr<Reactor>> reactors_;
    std::vector<std::jthread> threads_;
};

}  // namespace layerbench::servers
