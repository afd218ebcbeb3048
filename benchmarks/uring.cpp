// Whether io_uring would make the generator cheaper: two bare loops around its HTTP/1.1, by turns.
// Usage: uring PORT    Each line has the requests per CPU-second with io_uring, and then with epoll.

#include <fmt/format.h>
#include <liburing.h>
#include <sys/epoll.h>

#include <array>
#include <list>

#include "loadgen/http1.hpp"
#include "loadgen/transport.hpp"

namespace layerbench::loadgen {
namespace {

constexpr unsigned connections = 64;
constexpr unsigned buffer_bytes = 4096;
constexpr unsigned requests_per_turn = 200'000;

const Workload& hello() {
    static const Workload workload{.scenario = Scenario::of({"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"})};
    return workload;
}

struct Client {
    explicit Client(const Endpoint& endpoint) : socket{start_connecting(endpoint)} {}

    /// Valid until the next one.
    std::string_view next_request() {
        protocol.request({});
        const std::string_view bytes = protocol.output();
        protocol.mark_sent(bytes.size());
        return bytes;
    }

    void take_reply(std::string_view bytes) {
        const Received received = protocol.read(bytes);
        if (received.reply == nullptr || received.reply->status != 200)
            throw std::runtime_error{"a read did not hold one good reply"};
    }

    Descriptor socket;
    User user{hello().scenario, 0};
    Http1 protocol{hello(), {&user, 1}};
};

void load_by_epoll(std::list<Client>& clients) {
    const Descriptor epoll{::epoll_create1(0), "epoll_create1"};
    const auto send = [](Client& client) {
        const std::string_view request = client.next_request();
        if (::send(client.socket.get(), request.data(), request.size(), 0) < 0) throw_errno("send");
    };
    for (Client& client : clients) {
        epoll_event event{EPOLLIN | EPOLLET, {.ptr = &client}};
        ::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, client.socket.get(), &event);
        send(client);
    }
    std::array<epoll_event, connections> events{};
    std::array<char, buffer_bytes> buffer{};
    for (unsigned replies = 0; replies < requests_per_turn;) {
        const int count = ::epoll_wait(epoll.get(), events.data(), events.size(), -1);
        for (int i = 0; i < count; ++i, ++replies) {
            Client& client = *static_cast<Client*>(events[i].data.ptr);
            const ssize_t size = ::recv(client.socket.get(), buffer.data(), buffer.size(), 0);
            client.take_reply(std::string_view(buffer.data(), std::max<ssize_t>(size, 0)));
            send(client);
        }
    }
}

/// With one standing receive on each connection, and one syscall for each batch of sends.
void load_by_uring(std::list<Client>& clients) {
    io_uring ring{};
    errno = -::io_uring_queue_init(
        4 * connections, &ring,
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_COOP_TASKRUN);
    if (errno != 0) throw_errno("io_uring_queue_init");
    alignas(4096) static std::array<io_uring_buf, connections> shared;
    static std::array<std::array<char, buffer_bytes>, connections> buffers;
    shared = {};
    io_uring_buf_reg registration{.ring_addr = reinterpret_cast<std::uintptr_t>(shared.data()),
                                  .ring_entries = connections};
    errno = -::io_uring_register_buf_ring(&ring, &registration, 0);
    if (errno != 0) throw_errno("io_uring_register_buf_ring");

    auto* offers = reinterpret_cast<io_uring_buf_ring*>(shared.data());
    const auto offer = [&](std::uint16_t number) {
        io_uring_buf& slot = shared.at(offers->tail % connections);
        slot.addr = reinterpret_cast<std::uintptr_t>(buffers.at(number).data());
        slot.len = buffer_bytes;
        slot.bid = number;
        ::io_uring_buf_ring_advance(offers, 1);
    };
    const auto send = [&](Client& client) {
        const std::string_view request = client.next_request();
        io_uring_sqe* entry = ::io_uring_get_sqe(&ring);
        ::io_uring_prep_send(entry, client.socket.get(), request.data(), request.size(), 0);
        ::io_uring_sqe_set_data(entry, nullptr);
        entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
    };
    for (std::uint16_t number = 0; Client & client : clients) {
        offer(number++);
        io_uring_sqe* entry = ::io_uring_get_sqe(&ring);
        ::io_uring_prep_recv_multishot(entry, client.socket.get(), nullptr, 0, 0);
        ::io_uring_sqe_set_data(entry, &client);
        entry->flags |= IOSQE_BUFFER_SELECT;
        entry->buf_group = 0;
        send(client);
    }
    std::array<io_uring_cqe*, connections> done{};
    for (unsigned replies = 0; replies < requests_per_turn;) {
        ::io_uring_submit_and_wait(&ring, 1);
        const unsigned count = ::io_uring_peek_batch_cqe(&ring, done.data(), done.size());
        for (const io_uring_cqe* entry : std::span{done}.first(count)) {
            if (entry->res <= 0 || (entry->flags & IORING_CQE_F_MORE) == 0)
                throw std::runtime_error{fmt::format("io_uring gave {}", entry->res)};
            const auto number = static_cast<std::uint16_t>(entry->flags >> IORING_CQE_BUFFER_SHIFT);
            Client& client = *static_cast<Client*>(::io_uring_cqe_get_data(entry));
            client.take_reply(std::string_view(buffers.at(number).data(), entry->res));
            offer(number);
            send(client);
        }
        ::io_uring_cq_advance(&ring, count);
        replies += count;
    }
    ::io_uring_queue_exit(&ring);
}

double per_cpu_second(const Endpoint& endpoint, void (&load)(std::list<Client>&)) {
    std::list<Client> clients;
    while (clients.size() < connections) clients.emplace_back(endpoint);
    const Duration before = *read_clock(CLOCK_PROCESS_CPUTIME_ID);
    load(clients);
    return requests_per_turn / seconds(*read_clock(CLOCK_PROCESS_CPUTIME_ID) - before);
}

}  // namespace
}  // namespace layerbench::loadgen

int main(int argc, char** argv) try {
    using namespace layerbench::loadgen;
    if (argc != 2) throw std::invalid_argument{"usage: uring PORT"};
    const Endpoint endpoint{.port = static_cast<std::uint16_t>(std::stoi(argv[1]))};
    for (int turn = 0; turn < 15; ++turn) {
        const double with_uring = per_cpu_second(endpoint, load_by_uring);
        fmt::print("[{:.0f}, {:.0f}]\n", with_uring, per_cpu_second(endpoint, load_by_epoll));
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
