#include "servers/epoll.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <unordered_map>

#include "servers/listening.hpp"
#include "servers/unparsed.hpp"

namespace layerbench::servers {
namespace {

constexpr std::uint32_t edges_of_input = EPOLLIN | EPOLLRDHUP | EPOLLET;

/// One thread's connections.
template <typename Requests>
class EpollLoop {
public:
    EpollLoop(int listener, int stop, const Recordings& recordings, const Options& options)
        : listener_{listener}, recordings_{recordings}, options_{options} {
        watch(EPOLL_CTL_ADD, stop, EPOLLIN, nullptr);
        watch(EPOLL_CTL_ADD, listener, EPOLLIN | EPOLLEXCLUSIVE, this);
    }

    void run() {
        for (std::array<epoll_event, 128> events{};;) {
            const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), -1);
            for (const epoll_event& event : std::span{events}.first(std::max(count, 0))) {
                if (event.data.ptr == nullptr) return;
                if (event.data.ptr == this) {
                    accept();
                } else if (auto& client = *static_cast<Client*>(event.data.ptr);
                           !serve(client, event.events)) {
                    clients_.erase(client.socket.get());
                }
            }
        }
    }

private:
    struct Client {
        Descriptor socket;
        Requests requests;
        std::string_view unsent;
        bool has_waited_to_write = false;
    };

    void watch(int operation, int descriptor, std::uint32_t events, void* owner) const {
        epoll_event event{events, {.ptr = owner}};
        ::epoll_ctl(epoll_.get(), operation, descriptor, &event);
    }

    void accept() {
        const int socket = ::accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            // Out of descriptors, accept fails at once for as long as a client waits.
            if (errno == EMFILE || errno == ENFILE) std::this_thread::sleep_for(std::chrono::milliseconds{1});
            return;
        }
        const int on = 1;
        if (options_.socket.empty()) ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        const auto added = clients_.emplace(socket, Client{Descriptor{socket}, {recordings_, options_}});
        watch(EPOLL_CTL_ADD, socket, edges_of_input, &added.first->second);
    }

    /// Until the socket has no more to give or to take. Returns whether the connection goes on.
    bool serve(Client& client, std::uint32_t events) const {
        for (bool is_drained = false;;) {
            if (client.unsent.empty()) client.unsent = client.requests.next_write();
            if (!client.unsent.empty()) {
                const ssize_t sent =
                    ::send(client.socket.get(), client.unsent.data(), client.unsent.size(), MSG_NOSIGNAL);
                if (sent < 0) return errno == EAGAIN && wait_to_write(client);
                client.unsent.remove_prefix(sent);
                continue;
            }
            const std::span<char> room = client.requests.room();
            if (room.empty() || is_drained) return !room.empty();
            const ssize_t got = ::recv(client.socket.get(), room.data(), room.size(), 0);
            if (got <= 0) return got < 0 && errno == EAGAIN;
            client.requests.received(got);
            is_drained = got < std::ssize(room) && (events & EPOLLRDHUP) == 0;
        }
    }

    bool wait_to_write(Client& client) const {
        if (!std::exchange(client.has_waited_to_write, true))
            watch(EPOLL_CTL_MOD, client.socket.get(), edges_of_input | EPOLLOUT, &client);
        return true;
    }

    int listener_;
    const Recordings& recordings_;
    const Options& options_;
    Descriptor epoll_{::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"};
    std::unordered_map<int, Client> clients_;
};

}  // namespace

EpollControl::EpollControl(const Recordings& recordings, const Options& options)
    : port_{options.port}, socket_{options.socket}, stop_{::eventfd(0, EFD_CLOEXEC), "eventfd"} {
    const bool shares_listener = !socket_.empty() || options.topology == Topology::shared;
    for (boost::asio::io_context context; listeners_.size() < (shares_listener ? 1 : options.threads);) {
        Acceptor acceptor{context};
        port_ = start_listening(acceptor, options, port_);
        acceptor.native_non_blocking(true);
        listeners_.emplace_back(acceptor.release());
    }
    for (unsigned i = 0; i < options.threads; ++i) {
        threads_.emplace_back([&, listener = listeners_[i % listeners_.size()].get()] {
            options.tagged ? EpollLoop<TaggedRequests>{listener, stop_.get(), recordings, options}.run()
                           : EpollLoop<CountedRequests>{listener, stop_.get(), recordings, options}.run();
        });
    }
}

EpollControl::~EpollControl() {
    ::eventfd_write(stop_.get(), 1);
    threads_.clear();
    if (!socket_.empty()) ::unlink(socket_.c_str());
}

}  // namespace layerbench::servers
