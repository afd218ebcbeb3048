#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace layerbench::loadgen {

struct Endpoint {
    std::string address = "127.0.0.1";  ///< Numeric, IPv4 or IPv6.
    std::uint16_t port = 0;

    /// `address:port`, as it stands in a URL.
    [[nodiscard]] std::string authority() const;

    friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// Starts a connection on a non-blocking socket; a refusal shows in the first send or receive.
/// Closing the socket resets the connection, so that no port is left waiting in TIME_WAIT.
Descriptor start_connecting(const Endpoint& endpoint);

/// Carries one connection's bytes over TCP. No call blocks.
class Transport {
public:
    void open(const Endpoint& endpoint) { socket_ = start_connecting(endpoint); }
    void close() { socket_ = {}; }
    /// Closes it so that the server reads an orderly end, as from a client that has finished.
    void finish();
    [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }

    /// What to poll.
    [[nodiscard]] int descriptor() const { return socket_.get(); }

    /// Returns how many bytes were taken. A broken connection takes none, and shows in `receive`.
    std::size_t send(std::string_view bytes);

    /// The bytes that have arrived, in `buffer`: nothing if none have, and empty at the connection's end.
    std::optional<std::string_view> receive(std::span<char> buffer);

    /// Whether the server's kernel has acknowledged all that was sent.
    [[nodiscard]] bool is_all_delivered() const;

    /// At the connection's end: whether the server read all that was sent. Closing with input unread
    /// sends a reset.
    [[nodiscard]] bool was_all_read() const;

private:
    Descriptor socket_;
};

/// Whether the port answers the start of a TLS handshake with a TLS record.
bool speaks_tls(const Endpoint& endpoint);

}  // namespace layerbench::loadgen
