#include "servers/fleet.hpp"

#include <sys/socket.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <cstring>
#include <future>
#include <iostream>
#include <stdexcept>

namespace layerbench::servers {

namespace asio = boost::asio;
using asio::ip::tcp;

/// One io_context, and its listener if it has one.
class Fleet::Reactor {
public:
    Reactor(const Options& options, const AcceptHandler& on_accept)
        : context_{options.topology == Topology::shared ? static_cast<int>(options.threads) : 1},
          on_accept_{on_accept} {}

    /// Returns the port.
    std::uint16_t listen(tcp::endpoint endpoint, Topology topology) {
        acceptor_.open(endpoint.protocol());
        acceptor_.set_option(tcp::acceptor::reuse_address{true});
        const int on = 1;
        if (topology == Topology::reuseport &&
            ::setsockopt(acceptor_.native_handle(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on) != 0) {
            throw std::system_error{errno, std::generic_category(), "SO_REUSEPORT"};
        }
        start(endpoint, endpoint.address().to_string() + " port " + std::to_string(endpoint.port()),
              "Choose another --port or --address.");
        std::memcpy(endpoint.data(), acceptor_.local_endpoint().data(), endpoint.size());
        return endpoint.port();
    }

    /// A Unix socket has no SO_REUSEPORT, so this one deals its connections out to the others.
    void listen(const std::string& path, std::vector<Executor> takers) {
        const asio::local::stream_protocol::endpoint endpoint{path};
        takers_ = std::move(takers);
        acceptor_.open(endpoint.protocol());
        start(endpoint, path, "Choose another --socket, or remove a file that was left behind.");
    }

    [[nodiscard]] Executor executor() { return context_.get_executor(); }

    void run() {
        while (!context_.stopped()) {
            try {
                context_.run();
            } catch (const std::exception& error) {
                std::cerr << "layerbench-server: dropped a connection: " << error.what() << '\n';
            }
        }
    }

    void close_listener() {
        std::packaged_task<void()> close{[this] { acceptor_.close(); }};
        auto closed = close.get_future();
        asio::post(strand_, [task = std::move(close)]() mutable { task(); });
        closed.get();
    }

    void stop() { context_.stop(); }

private:
    void start(const Socket::endpoint_type& endpoint, const std::string& name, const std::string& remedy) {
        ErrorCode error;
        acceptor_.bind(endpoint, error);
        if (error)
            throw std::runtime_error{"cannot listen on " + name + ": " + error.message() + ". " + remedy};
        acceptor_.listen();
        accept();
    }

    void accept() {
        if (!acceptor_.is_open()) return;
        const Executor taker = takers_.empty() ? executor() : takers_[accepted_++ % takers_.size()];
        acceptor_.async_accept(taker, [this, taker](ErrorCode error, Socket socket) {
            if (error) return accept_after_pause();
            accept();
            if (taker != executor())
                return asio::post(taker,
                                  [this, own = std::move(socket)]() mutable { on_accept_(std::move(own)); });
            if (takers_.empty()) socket.set_option(tcp::no_delay{true}, error);
            on_accept_(std::move(socket));
        });
    }

    // Out of descriptors, accept fails at once for as long as a client waits. Retrying would spin.
    void accept_after_pause() {
        pause_.expires_after(std::chrono::milliseconds{20});
        pause_.async_wait([this](ErrorCode) { accept(); });
    }

    asio::io_context context_;
    asio::executor_work_guard<Executor> work_{context_.get_executor()};
    asio::strand<Executor> strand_{context_.get_executor()};
    asio::basic_socket_acceptor<Socket::protocol_type> acceptor_{strand_};
    std::vector<Executor> takers_;
    std::size_t accepted_ = 0;
    asio::steady_timer pause_{strand_};
    const AcceptHandler& on_accept_;
};

Fleet::Fleet(const Options& options, AcceptHandler on_accept, const ReactorHandler& on_reactor)
    : on_accept_{std::move(on_accept)}, port_{options.port}, socket_{options.socket} {
    ErrorCode error;
    const auto address = asio::ip::make_address(options.address, error);
    if (error) {
        throw std::runtime_error{"--address " + options.address + " is not an IP address, like 127.0.0.1"};
    }
    const unsigned reactors = options.topology == Topology::shared ? 1 : options.threads;
    std::vector<Executor> executors;
    for (unsigned i = 0; i < reactors; ++i) {
        Reactor& reactor = *reactors_.emplace_back(std::make_unique<Reactor>(options, on_accept_));
        executors.push_back(reactor.executor());
        if (socket_.empty()) port_ = reactor.listen({address, port_}, options.topology);
    }
    if (!socket_.empty()) reactors_.front()->listen(socket_, executors);
    for (unsigned i = 0; i < options.threads; ++i) {
        threads_.emplace_back([reactor = reactors_[i % reactors].get(), on_reactor, i] {
            on_reactor(reactor->executor(), i);
            reactor->run();
        });
    }
}

Fleet::~Fleet() {
    for (const auto& reactor : reactors_) reactor->stop();
    threads_.clear();
    // In this order, since the first may hold a socket that it was accepting for another.
    for (auto& reactor : reactors_) reactor.reset();
}

void Fleet::stop_accepting() {
    for (const auto& reactor : reactors_) reactor->close_listener();
    if (!socket_.empty()) ::unlink(socket_.c_str());
}

}  // namespace layerbench::servers
