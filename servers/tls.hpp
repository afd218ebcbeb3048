#pragma once

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

#include "servers/options.hpp"
#include "servers/roster.hpp"
#include "servers/socket.hpp"

namespace layerbench::servers {

using TlsContext = boost::asio::ssl::context;
using TlsStream = boost::asio::ssl::stream<Socket>;

/// For options that have a certificate.
TlsContext make_tls_context(const Options& options);

/// What a server's connections share. It must outlive them.
struct Doorway {
    Roster& roster;
    TlsContext* tls = nullptr;
};

/// Calls `start` if the handshake succeeds.
void shake_hands(Socket socket, const Doorway& doorway, std::function<void(TlsStream)> start);

/// Gives `start` each new connection: as a Socket, or after its handshake as a TlsStream.
template <typename Start>
AcceptHandler accepting(const Doorway& doorway, Start start) {
    if (doorway.tls == nullptr) return start;
    return [&doorway, start](Socket socket) { shake_hands(std::move(socket), doorway, start); };
}

}  // namespace layerbench::servers
