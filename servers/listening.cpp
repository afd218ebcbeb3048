#include "servers/listening.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <cstring>

namespace layerbench::servers {
namespace {

void bind_and_listen(Acceptor& acceptor, const Socket::endpoint_type& endpoint, const std::string& name,
                     const std::string& remedy) {
    ErrorCode error;
    acceptor.bind(endpoint, error);
    if (error) throw std::runtime_error{"cannot listen on " + name + ": " + error.message() + ". " + remedy};
    acceptor.listen();
}

}  // namespace

std::uint16_t start_listening(Acceptor& acceptor, const Options& options, std::uint16_t port) {
    if (!options.socket.empty()) {
        const boost::asio::local::stream_protocol::endpoint endpoint{options.socket};
        acceptor.open(endpoint.protocol());
        bind_and_listen(acceptor, endpoint, options.socket,
                        "Choose another --socket, or remove a file that was left behind.");
        return port;
    }
    ErrorCode error;
    boost::asio::ip::tcp::endpoint endpoint{boost::asio::ip::make_address(options.address, error), port};
    if (error)
        throw std::runtime_error{"--address " + options.address + " is not an IP address, like 127.0.0.1"};
    acceptor.open(endpoint.protocol());
    acceptor.set_option(Acceptor::reuse_address{true});
    const int on = 1;
    if (options.topology == Topology::reuseport &&
        ::setsockopt(acceptor.native_handle(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on) != 0) {
        throw std::system_error{errno, std::generic_category(), "SO_REUSEPORT"};
    }
    bind_and_listen(acceptor, endpoint, endpoint.address().to_string() + " port " + std::to_string(port),
                    "Choose another --port or --address.");
    std::memcpy(endpoint.data(), acceptor.local_endpoint().data(), endpoint.size());
    return endpoint.port();
}

}  // namespace layerbench::servers
