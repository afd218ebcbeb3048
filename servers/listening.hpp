#pragma once

#include <boost/asio/basic_socket_acceptor.hpp>

#include "servers/options.hpp"
#include "servers/socket.hpp"

namespace layerbench::servers {

using Acceptor = boost::asio::basic_socket_acceptor<Socket::protocol_type>;

/// On the options' Unix socket, or else on this port of their address. Returns the port that it got.
std::uint16_t start_listening(Acceptor& acceptor, const Options& options, std::uint16_t port);

}  // namespace layerbench::servers
