#pragma once

#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "servers/options.hpp"
#include "servers/recording.hpp"

namespace layerbench::servers {

/// `echo` without Asio, so that what is left is the kernel's. Serves from construction to destruction.
class EpollControl {
public:
    EpollControl(const Recordings& recordings, const Options& options);
    EpollControl(EpollControl&&) = delete;
    ~EpollControl();

    [[nodiscard]] std::uint16_t port() const { return port_; }

private:
    std::uint16_t port_;
    std::string socket_;
    Descriptor stop_;
    std::vector<Descriptor> listeners_;
    std::vector<std::jthread> threads_;
};

}  // namespace layerbench::servers
