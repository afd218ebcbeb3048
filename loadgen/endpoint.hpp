#pragma once

#include <cstdint>
#include <string>

#include "loadgen/descriptor.hpp"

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

}  // namespace layerbench::loadgen
