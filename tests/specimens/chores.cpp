// A server that also works by the clock, or where a counter may not look. Every chore allocates, and with
// `chores-call` makes a syscall as well, in the same function as the requests do.

#include <dlfcn.h>
#include <poll.h>
#include <sys/timerfd.h>

#include <array>
#include <utility>
#include <vector>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

class Chores {
public:
    explicit Chores(const Arguments& arguments) : arguments_{arguments} {
        if (const std::string library = arguments.text("deep-library"); !library.empty())
            ::dlopen(library.c_str(), RTLD_NOW | RTLD_DEEPBIND);
    }

    void serve() {
        const long tick_ms = arguments_["tick-ms"];
        const timespec period{tick_ms / 1000, tick_ms % 1000 * 1'000'000};
        const itimerspec ticks{period, period};
        watched_ = {{listen_on_loopback(arguments_), POLLIN}, {::timerfd_create(CLOCK_MONOTONIC, 0), POLLIN}};
        ::timerfd_settime(watched_[1].fd, 0, &ticks, nullptr);
        while (true) {
            if (::poll(watched_.data(), watched_.size(), idle_ms_ > 0 ? idle_ms_ : -1) == 0) work(when_idle_);
            if (std::uint64_t times = 0;
                watched_[1].revents != 0 && ::read(watched_[1].fd, &times, sizeof times) > 0)
                work(each_tick_ + std::exchange(put_off_, 0));
            for (std::size_t i = watched_.size() - 1; i > 1; --i) {
                if (watched_[i].revents == 0 || answer(watched_[i].fd)) continue;
                ::close(watched_[i].fd);
                watched_.erase(watched_.begin() + static_cast<std::ptrdiff_t>(i));
            }
            if (watched_[0].revents != 0) take_client(::accept(watched_[0].fd, nullptr, nullptr));
        }
    }

    bool answer(int client) {
        if (::recv(client, input_.data(), input_.size(), 0) <= 0) return false;
        work(each_request_);
        if (every_ > 0 && ++served_ % every_ == 0) work(burst_);
        if (watched_.size() > 3) work(in_a_crowd_);
        for (long i = 0; i < syscalls_; ++i) ::getppid();
        put_off_ += deferred_;
        send_all(client, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
        return true;
    }

private:
    __attribute__((noinline)) void work(long times) const {
        for (long i = 0; i < times; ++i) {
            char* volatile block = new char[32];
            delete[] block;
            if (calls_) ::getpgrp();
        }
    }

    /// With `worker=PROGRAM`, that program gets the connection as its standard input.
    void take_client(int client) {
        if (worker_.empty()) return watched_.push_back({client, POLLIN});
        if (::fork() == 0) {
            ::dup2(client, STDIN_FILENO);
            ::close(watched_[0].fd);
            ::execl(worker_.c_str(), "worker", "on-input", "each=2", nullptr);
            ::_exit(1);
        }
        ::close(client);
    }

    const Arguments& arguments_;
    const long each_request_ = arguments_["each"];
    const long every_ = arguments_["every"];
    const long burst_ = arguments_["burst"];
    const long in_a_crowd_ = arguments_["in-a-crowd"];
    const long syscalls_ = arguments_["syscalls"];
    const long each_tick_ = arguments_["each-tick"];
    const long deferred_ = arguments_["deferred"];
    const int idle_ms_ = static_cast<int>(arguments_["idle-ms"]);
    const long when_idle_ = arguments_["when-idle"];
    const bool calls_ = arguments_["chores-call"] != 0;
    const std::string worker_ = arguments_.text("worker");

    std::vector<pollfd> watched_;
    std::array<char, 4096> input_{};
    long served_ = 0;
    long put_off_ = 0;
};

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    specimen::Chores chores{arguments};
    if (arguments["on-input"] == 0) chores.serve();
    while (chores.answer(STDIN_FILENO)) continue;
}
