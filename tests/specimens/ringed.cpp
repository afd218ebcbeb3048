// Answers through io_uring, with a thread and a ring for each connection. `more=N` adds operations to each
// reply, and no syscall. With `only-try` it exits, and fails if the kernel denies io_uring.

#include <liburing.h>

#include <array>
#include <thread>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

constexpr std::string_view reply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// Submits what is queued, and returns the result of the last operation to complete.
int complete(io_uring& ring) {
    const unsigned count = ::io_uring_sq_ready(&ring);
    ::io_uring_submit_and_wait(&ring, count);
    int result = -1;
    for (unsigned i = 0; i < count; ++i) {
        io_uring_cqe* done = nullptr;
        if (::io_uring_wait_cqe(&ring, &done) != 0) return -1;
        result = done->res;
        ::io_uring_cqe_seen(&ring, done);
    }
    return result;
}

void serve(int socket, long more) {
    io_uring ring{};
    if (::io_uring_queue_init(16, &ring, 0) != 0) std::abort();
    for (std::array<char, 4096> request{};;) {
        ::io_uring_prep_recv(::io_uring_get_sqe(&ring), socket, request.data(), request.size(), 0);
        if (complete(ring) <= 0) break;
        for (long i = 0; i < more; ++i) ::io_uring_prep_nop(::io_uring_get_sqe(&ring));
        ::io_uring_prep_send(::io_uring_get_sqe(&ring), socket, reply.data(), reply.size(), MSG_NOSIGNAL);
        complete(ring);
    }
    ::io_uring_queue_exit(&ring);
    ::close(socket);
}

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    if (io_uring ring{}; arguments["only-try"] != 0) return ::io_uring_queue_init(1, &ring, 0) == 0 ? 0 : 1;
    const int listener = specimen::listen_on_loopback(arguments);
    while (true)
        std::thread{specimen::serve, ::accept(listener, nullptr, nullptr), arguments["more"]}.detach();
}
