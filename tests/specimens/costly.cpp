// A bare epoll loop that answers each request ending in a blank line, with a planted cost for each
// argument. With none, it is the floor that `echo` is held against.

#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <deque>
#include <random>
#include <thread>
#include <vector>

#include <algorithm>
#include <cstring>
#include <utility>
#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr std::string_view reply =
    "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 13\r\n\r\nHello, World!";

/// Hides a value from the optimizer, which would otherwise remove the work behind it.
template <typename T>
void keep(T value) {
    asm volatile("" : : "g"(value) : "memory");
}

class Costs {
public:
    explicit Costs(const Arguments& arguments)
        : work_{arguments["work-us"]},
          cpu_{arguments["cpu-us"]},
          sleep_{arguments["sleep-us"]},
          slow_requests_{arguments["slow-requests"]},
          slow_extra_{arguments["slow-us"]},
          lookups_{arguments["lookups"]},
          table_(arguments["table-kb"] * 256, 1),
          allocations_{arguments["allocations"]},
          allocate_every_{arguments["allocate-every"]},
          leak_bytes_{arguments["leak-bytes"]},
          syscalls_{arguments["syscalls"]},
          copied_(arguments["copy-kb"] * 2048, 1),
          steps_{arguments["steps"]},
          rare_one_in_{arguments["rare-one-in"]},
          rare_steps_{arguments["rare-steps"]},
          batch_every_{arguments["batch-every"]},
          batch_steps_{arguments["batch-steps"]},
          stall_at_{arguments["stall-at"]},
          stall_{arguments["stall-ms"]} {}

    /// Always inlined, for the tests of naming such a function.
    [[gnu::always_inline]] void pay() {
        ++requests_;
        if (work_.count() > 0) spin_for(work_);
        if (cpu_.count() > 0) use_cpu(cpu_);
        if (sleep_.count() > 0) std::this_thread::sleep_for(sleep_);
        if (requests_ == stall_at_) std::this_thread::sleep_for(stall_);
        if (requests_ <= slow_requests_) spin_for(slow_extra_);
        for (long i = 0; i < lookups_; ++i) {  // Each look-up depends on the last, so each miss is paid for.
            position_ = position_ * 6364136223846793005U + table_[(position_ >> 32) * table_.size() >> 32];
        }
        keep(position_);
        for (long i = 0; i < allocations_; ++i) {
            void* block = std::malloc(48);  // The planted allocation.
            keep(block);
            std::free(block);
        }
        if (allocate_every_ > 0 && requests_ % allocate_every_ == 0) keep(std::vector<char>(100).data());
        if (leak_bytes_ > 0) keep(std::malloc(leak_bytes_));
        for (long i = 0; i < syscalls_; ++i) keep(::getppid());
        if (!copied_.empty())
            keep(std::memmove(copied_.data(), copied_.data() + copied_.size() / 2, copied_.size() / 2));
        for (long i = 0; i < steps_; ++i) keep(position_ = position_ * position_ + 1);
        if (batch_every_ > 0 && requests_ % batch_every_ == 0) {
            for (long i = 0; i < batch_steps_; ++i) keep(position_ = position_ * position_ + 1);
        }
        if (rare_one_in_ > 0 && random_() % rare_one_in_ == 0) {
            for (long i = 0; i < rare_steps_; ++i) keep(position_ = position_ * position_ + 1);
        }
    }

private:
    microseconds work_;
    microseconds cpu_;
    microseconds sleep_;
    long slow_requests_;
    microseconds slow_extra_;
    long lookups_;
    std::vector<std::uint32_t> table_;
    long allocations_;
    long allocate_every_;
    long leak_bytes_;
    long syscalls_;
    std::vector<char> copied_;
    long steps_;
    long rare_one_in_;
    long rare_steps_;
    long batch_every_;
    long batch_steps_;
    long stall_at_;
    milliseconds stall_;
    std::mt19937_64 random_{static_cast<std::uint64_t>(::getpid())};
    long requests_ = 0;
    std::uint64_t position_ = 1;
};

/// With `timed=FILE`, appends the mean nanoseconds that the costs took in each thousand requests.
class Stopwatch {
public:
    explicit Stopwatch(const std::string& file)
        : file_{file.empty() ? nullptr : std::fopen(file.c_str(), "a")} {}

    template <typename Work>
    void time(Work work) {
        const auto start =
            file_ == nullptr ? std::chrono::steady_clock::time_point{} : std::chrono::steady_clock::now();
        work();
        if (file_ == nullptr) return;
        spent_ += std::chrono::steady_clock::now() - start;
        if (++calls_ % 1000 != 0) return;
        std::fprintf(file_, "%ld\n", std::exchange(spent_, {}).count() / 1000);
        std::fflush(file_);
    }

private:
    std::FILE* file_;
    std::chrono::nanoseconds spent_{0};
    long calls_ = 0;
};

/// `job-ms` of computing, and a little allocating, every `job-period-ms`.
void run_periodic_job(const Arguments& arguments) {
    const milliseconds period{arguments["job-period-ms"]};
    const milliseconds length{arguments["job-ms"]};
    for (auto next = std::chrono::steady_clock::now() + period;; next += period) {
        std::this_thread::sleep_until(next);
        keep(std::vector<char>(100).data());
        use_cpu(length);
    }
}

/// With `alone=N`, serves nothing, and prints the nanoseconds that the costs take: the median of N thousands.
void time_alone(const Arguments& arguments) {
    Costs costs{arguments};
    std::vector<std::chrono::nanoseconds> times(arguments["alone"]);
    for (auto& time : times) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 1000; ++i) costs.pay();
        time = std::chrono::steady_clock::now() - start;
    }
    std::sort(times.begin(), times.end());
    std::printf("%ld\n", times[times.size() / 2].count() / 1000);
}

void serve(const Arguments& arguments, int listener) {
    Costs costs{arguments};
    Stopwatch stopwatch{arguments.text("timed")};
    const int idle_timeout_ms = arguments["busy-poll"] != 0 ? 0 : -1;
    const milliseconds timer{arguments["timer-ms"]};  // Each reply waits, and the loop goes on meanwhile.
    const bool newest_first = arguments["newest-first"] != 0;  // Then only the unlucky ones wait so long.
    const int busy_timeout_ms = newest_first ? 0 : 1;
    std::deque<std::pair<std::chrono::steady_clock::time_point, int>> waiting;
    const int epoll = ::epoll_create1(0);
    const auto watch = [epoll](int socket) {
        epoll_event event{EPOLLIN, {.fd = socket}};
        ::epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event);
    };
    watch(listener);
    std::array<epoll_event, 128> events{};
    std::array<char, 16'384> buffer{};
    std::vector<RequestEnds> ends(65'536);  // By socket.
    while (true) {
        for (; !waiting.empty() && waiting.front().first <= std::chrono::steady_clock::now();
             waiting.pop_front()) {
            send_all(waiting.front().second, reply);
        }
        if (newest_first && !waiting.empty()) {
            send_all(waiting.back().second, reply);
            waiting.pop_back();
        }
        const int count = ::epoll_wait(epoll, events.data(), events.size(),
                                       waiting.empty() ? idle_timeout_ms : busy_timeout_ms);
        for (int i = 0; i < count; ++i) {
            const int socket = events[i].data.fd;
            if (socket == listener) {
                const int accepted = ::accept(listener, nullptr, nullptr);
                set_option(accepted, IPPROTO_TCP, TCP_NODELAY);
                watch(accepted);
                if (accepted >= 0) ends.at(accepted) = {};
                continue;
            }
            const ssize_t received = ::recv(socket, buffer.data(), buffer.size(), 0);
            if (received <= 0) {
                ::close(socket);
                continue;
            }
            const std::string_view input(buffer.data(), received);
            for (int left = ends.at(socket).count_in(input); left > 0; --left) {
                stopwatch.time([&] { costs.pay(); });
                if (timer.count() > 0) {
                    waiting.emplace_back(std::chrono::steady_clock::now() + timer, socket);
                } else {
                    send_all(socket, reply);
                }
            }
        }
    }
}

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    if (arguments["alone"] > 0) {
        specimen::time_alone(arguments);
        return 0;
    }
    if (arguments["job-period-ms"] > 0) std::thread{specimen::run_periodic_job, arguments}.detach();
    if (arguments["admin"] > 0) specimen::listen_on_loopback(arguments, "admin");
    specimen::serve(arguments, specimen::listen_on_loopback(arguments));
}
