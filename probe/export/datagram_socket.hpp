#pragma once

#include <sys/socket.h>

#include <string_view>

namespace layerbench::probe {

/// Sends datagrams to one address, and never waits.
class DatagramSocket {
public:
    /// `HOST:PORT`, `udp://HOST:PORT` or `unix:///PATH`. Throws std::invalid_argument for anything else.
    /// Nobody needs to be listening yet.
    explicit DatagramSocket(std::string_view address);
    DatagramSocket(const DatagramSocket&) = delete;
    DatagramSocket& operator=(const DatagramSocket&) = delete;
    ~DatagramSocket();

    /// The largest payload that the transport carries well.
    [[nodiscard]] std::size_t payload_bytes() const noexcept {
        return address_.ss_family == AF_UNIX ? 8192 : 1432;
    }

    /// False when the receiver is full, or known to be gone.
    bool send(std::string_view payload) noexcept;

private:
    sockaddr_storage address_{};
    socklen_t address_size_ = 0;
    int socket_ = -1;
    bool connected_ = false;
};

}  // namespace layerbench::probe
