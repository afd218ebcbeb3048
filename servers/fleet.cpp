#include "servers/fleet.hpp"

#include <sys/socket.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <future>
#include <iostream>
#include <stdexcept>

namespace layerbench::servers {

namespace asio = boost::asio;
using asio::ip::tcp;

/// One io_context and its listener.
class Fleet::Reactor {
public:
    Reactor(const tcp::endpoint& endpoint, const Options& options, const AcceptHandler& on_accept)
        : context_{options.topology == Topology::shared ? static_cast<int>(options.threads) : 1},
          on_accept_{on_accept} {
        acceptor_.open(endpoint.protocol());
        acceptor_.set_option(tcp::acceptor::reuse_address{true});
        const int on = 1;
        if (options.topology == Topology::reuseport &&
            ::setsockopt(acceptor_.native_handle(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on) != 0) {
            throw std::system_error{errno, std::generic_category(), "SO_REUSEPORT"};
        }
        ErrorCode error;
        acceptor_.bind(endpoint, error);
        if (error) {
            throw std::runtime_error{"cannot listen on " + endpoint.address().to_string() + " port " +
                                     std::to_string(endpoint.port()) + ": " + error.message() +
                                     ". Choose another --port or --address."};
        }
        acceptor_.listen();
        accept();
    }

    [[nodiscard]] Executor executor() { return context_.get_executor(); }
    [[nodiscard]] std::uint16_t port() const { return acceptor_.local_endpoint().port(); }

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
    void accept() {
        if (!acceptor_.is_open()) return;
        acceptor_.async_accept(context_.get_executor(), [this](ErrorCode error, Socket socket) {
            if (error) return accept_after_pause();
            accept();
            socket.set_option(tcp::no_delay{true}, error);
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
    tcp::acceptor acceptor_{strand_};
    asio::steady_timer pause_{strand_};
    const AcceptHandler& on_accept_;
};

Fleet::Fleet(const Options& options, AcceptHandler on_accept, const ReactorHandler& on_reactor)
    : on_accept_{std::move(on_accept)}, port_{options.port} {
    ErrorCode error;
    const auto address = asio::ip::make_address(options.address, error);
    if (error) {
        throw std::runtime_error{"--address " + options.address + " is not an IP address, like 127.0.0.1"};
    }
    const unsigned reactors = options.topology == Topology::shared ? 1 : options.threads;
    for (unsigned i = 0; i < reactors; ++i) {
        reactors_.push_back(std::make_unique<Reactor>(tcp::endpoint{address, port_}, options, on_accept_));
        port_ = reactors_.back()->port();
    }
    for (unsigned i = 0; i < options.threads; ++i) {
        threads_.emplace_back([reactor = reactors_[i % reactors].get(), on_reactor, i] {
            on_reactor(reactor->executor(), i);
            reactor->run();
        });
    }
}

Fleet::~Fleet() {
    for (const auto& reactor : reactors_) reactor->stop();
}

void Fleet::stop_accepting() {
    for (const auto& reactor : reactors_) reactor->close_listener();
}

}  // namespace layerbench::servers
