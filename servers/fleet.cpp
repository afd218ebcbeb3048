#include "servers/fleet.hpp"

#include <sys/socket.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <future>
#include <iostream>
#include <stdexcept>

#include "servers/listening.hpp"

namespace layerbench::servers {

namespace asio = boost::asio;
using asio::ip::tcp;

/// One io_context, and its listener if it has one.
class Fleet::Reactor {
public:
    Reactor(const Options& options, const AcceptHandler& on_accept)
        : context_{options.topology == Topology::shared ? static_cast<int>(options.threads) : 1},
          on_accept_{on_accept} {}

    /// Returns the port. A Unix socket has no SO_REUSEPORT, so its one listener deals the connections out to
    /// `takers`.
    std::uint16_t listen(const Options& options, std::uint16_t port, std::vector<Executor> takers = {}) {
        takers_ = std::move(takers);
        port = start_listening(acceptor_, options, port);
        accept();
        return port;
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
    Acceptor acceptor_{strand_};
    std::vector<Executor> takers_;
    std::size_t accepted_ = 0;
    asio::steady_timer pause_{strand_};
    const AcceptHandler& on_accept_;
};

Fleet::Fleet(const Options& options, AcceptHandler on_accept, const ReactorHandler& on_reactor)
    : on_accept_{std::move(on_accept)}, port_{options.port}, socket_{options.socket} {
    const unsigned reactors = options.topology == Topology::shared ? 1 : options.threads;
    std::vector<Executor> executors;
    for (unsigned i = 0; i < reactors; ++i) {
        Reactor& reactor = *reactors_.emplace_back(std::make_unique<Reactor>(options, on_accept_));
        executors.push_back(reactor.executor());
        if (socket_.empty()) port_ = reactor.listen(options, port_);
    }
    if (!socket_.empty()) reactors_.front()->listen(options, port_, executors);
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
