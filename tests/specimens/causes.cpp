// A server with a function for each way of getting slower, and `threads` event loops:
//   sums=N      N cheap steps in add_up_basket        pads=N      the same in pad_label
//   lookups=N   N cache misses in look_up_account     calls=N     N syscalls in check_parent
//   compact=N   N steps in compact_log, for every 1,000th request
//   stock=N     N steps in update_stock, which with `locked` are taken under one mutex
//   quota-us=N  a sleep in wait_for_quota

#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "tests/specimens/specimen.hpp"

/// A macro, so that the steps belong to the function that takes them.
#define TAKE_STEPS(count) \
    for (long step = 0, sum = 0; step < (count); ++step) asm volatile("" : "+r"(sum = 5 * sum + 1))

namespace {

std::vector<std::uint32_t> accounts;
std::mutex stock_mutex;

[[gnu::noinline]] void add_up_basket(long steps) {
    TAKE_STEPS(steps);
}

/// Many instructions, in next to no time.
[[gnu::noinline]] void pad_label(long steps) {
    while (steps-- > 0) asm volatile("nop; nop; nop; nop");
}

/// Each look-up depends on the last, so each miss is paid for.
[[gnu::noinline]] void look_up_account(long lookups) {
    thread_local std::uint64_t key = 1;
    for (long i = 0; i < lookups; ++i)
        key = key * 6364136223846793005U + accounts[(key >> 32) % accounts.size()];
}

[[gnu::noinline]] void check_parent(long calls) {
    for (long i = 0; i < calls; ++i) ::getppid();
}

[[gnu::noinline]] void compact_log(long steps) {
    thread_local long requests = 0;
    if (++requests % 1000 == 0) TAKE_STEPS(steps);
}

[[gnu::noinline]] void update_stock(long steps, bool locked) {
    std::unique_lock lock{stock_mutex, std::defer_lock};
    if (locked) lock.lock();
    TAKE_STEPS(steps);
}

[[gnu::noinline]] void wait_for_quota(long microseconds) {
    std::this_thread::sleep_for(std::chrono::microseconds{microseconds});
}

void serve(int epoll, const specimen::Arguments& arguments) {
    const long sums = arguments["sums"];
    const long pads = arguments["pads"];
    const long lookups = arguments["lookups"];
    const long calls = arguments["calls"];
    const long compact = arguments["compact"];
    const long stock = arguments["stock"];
    const bool locked = arguments["locked"] != 0;
    const long quota = arguments["quota-us"];
    std::array<epoll_event, 64> events{};
    std::array<char, 1024> input{};
    while (true) {
        const int count = ::epoll_wait(epoll, events.data(), events.size(), -1);
        for (int i = 0; i < count; ++i) {
            const int socket = events[i].data.fd;
            if (::recv(socket, input.data(), input.size(), 0) <= 0) {
                ::close(socket);
                continue;
            }
            add_up_basket(sums);
            pad_label(pads);
            look_up_account(lookups);
            check_parent(calls);
            compact_log(compact);
            update_stock(stock, locked);
            wait_for_quota(quota);
            specimen::send_all(socket, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
        }
    }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    if (arguments["lookups"] > 0) accounts.assign(std::size_t{1} << 24, 1);
    std::vector<int> loops(std::max(arguments["threads"], 1L));
    for (int& epoll : loops) std::thread{serve, epoll = ::epoll_create1(0), std::cref(arguments)}.detach();
    const int listener = specimen::listen_on_loopback(arguments);
    for (std::size_t next = 0;; ++next) {
        epoll_event event{EPOLLIN, {.fd = ::accept(listener, nullptr, nullptr)}};
        ::epoll_ctl(loops[next % loops.size()], EPOLL_CTL_ADD, event.data.fd, &event);
    }
}
