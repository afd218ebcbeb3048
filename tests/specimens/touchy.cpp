// An epoll server that bears slow clients, hang-ups and bursts, until an argument plants a fault in that.

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <zlib.h>

#include <array>
#include <csignal>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;
using std::chrono::milliseconds;

struct Client {
    long number = 0;
    std::string input;
    std::string output;
    std::size_t sent = 0;
    bool was_told_to_continue = false;
    bool is_waiting = false;  ///< For a reply that comes later.
    std::vector<char> ballast;
};

struct Job {
    Clock::time_point due;
    int socket;
    long client;
};

std::string reply_with(const std::string& body, const std::string& headers = {}) {
    return "HTTP/1.1 200 OK\r\n" + headers + "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
           body;
}

std::string deflated(const std::string& text) {
    uLongf size = ::compressBound(text.size());
    std::string packed(size, '\0');
    ::compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
               text.size());
    return packed.substr(0, size);
}

void wait_for(int socket, short event) {
    pollfd wanted{socket, event, 0};
    ::poll(&wanted, 1, 5000);
}

[[gnu::noinline]] void update_stock(microseconds work, microseconds sleep, bool locks) {
    static std::mutex stock;
    std::unique_lock guard{stock, std::defer_lock};
    if (locks) guard.lock();  // The planted lock.
    if (work.count() > 0) spin_for(work);
    if (sleep.count() > 0) std::this_thread::sleep_for(sleep);
}

class Loop {
public:
    explicit Loop(const Arguments& arguments) : arguments_{arguments} {
        if (arguments["backlog"] > 0) ::listen(listener_, static_cast<int>(arguments["backlog"]));
        ::fcntl(listener_, F_SETFL, O_NONBLOCK);
        watch(listener_, EPOLLIN, EPOLL_CTL_ADD);
    }

    [[noreturn]] void serve() {
        std::array<epoll_event, 128> ready{};
        while (true) {
            run_jobs();
            const int count = ::epoll_wait(epoll_, ready.data(), ready.size(), jobs_.empty() ? -1 : 1);
            for (int i = 0; i < count; ++i) {
                const int socket = ready[i].data.fd;
                if (socket == listener_) {
                    take_clients();
                } else if (clients_.at(socket).output.empty() ? receive(socket) : flush(socket, true)) {
                    answer(socket);
                }
            }
        }
    }

private:
    [[nodiscard]] bool has(const char* fault) const { return arguments_[fault] != 0; }

    void watch(int socket, std::uint32_t events, int change = EPOLL_CTL_MOD) const {
        epoll_event event{events, {.fd = socket}};
        ::epoll_ctl(epoll_, change, socket, &event);
    }

    void take_clients() {
        long taken = 0;
        for (int socket = 0; (socket = ::accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
            if (++taken > 20 && has("sheds")) {
                ::close(socket);
                continue;
            }
            set_option(socket, IPPROTO_TCP, TCP_NODELAY);
            clients_[socket] = {++clients_seen_};
            watch(socket, EPOLLIN, EPOLL_CTL_ADD);
        }
        if (errno == EMFILE && has("fears-emfile")) std::exit(7);
        if (errno == EMFILE && !has("spins")) std::this_thread::sleep_for(milliseconds{10});
        if (taken > 20) last_of_burst_ = clients_seen_;
        if (taken > 0 && last_of_burst_ == clients_seen_ - 1)
            std::this_thread::sleep_for(milliseconds{arguments_["sulks-ms"]});
    }

    /// Returns false, as the others do for a client that is gone.
    bool drop(int socket) {
        const Client& client = clients_.at(socket);
        if ((!client.input.empty() || !client.output.empty()) && has("forgets")) {
            forgotten_.emplace_back(50'000, 1);
            if (::dup(listener_) < 0) std::exit(1);
        }
        clients_.erase(socket);
        ::close(socket);
        return false;
    }

    bool receive(int socket) {
        const ssize_t size = ::recv(socket, buffer_.data(), buffer_.size(), 0);
        if (size <= 0) return size < 0 && errno == EAGAIN ? true : drop(socket);
        clients_.at(socket).input.append(buffer_.data(), size);
        return true;
    }

    /// Of the first request, if all of it has come.
    std::size_t request_bytes(int socket, Client& client) const {
        const std::size_t end = client.input.find("\r\n\r\n");
        if (end == std::string::npos) return 0;
        const std::string_view head{client.input.data(), end};
        const std::size_t length = head.find("Content-Length: ");
        const std::size_t size =
            end + 4 + (length == std::string::npos ? 0 : std::stoul(client.input.substr(length + 16, 12)));
        if (size <= client.input.size()) return size;
        if (head.find("Expect: 100") != std::string::npos && !has("no-continue") &&
            !std::exchange(client.was_told_to_continue, true))
            send_all(socket, "HTTP/1.1 100 Continue\r\n\r\n");
        return 0;
    }

    void answer(int socket) {
        Client& client = clients_.at(socket);
        while (client.output.empty() && !client.is_waiting && !client.input.empty()) {
            const std::size_t size = request_bytes(socket, client);
            if (size == 0) {
                use_cpu(microseconds{arguments_["piece-us"]});
                client.ballast.resize(arguments_["piece-kb"] * 1024, 1);
                if (!has("blocks-reading")) return;
                wait_for(socket, POLLIN);
                if (!receive(socket)) return;
                continue;
            }
            const bool packs =
                compresses_ && client.input.substr(0, size).find("deflate") != std::string::npos;
            client.input.erase(0, size);
            if (packs) client.ballast.resize(256 * 1024, 1);
            client.is_waiting = delay_.count() > 0;
            if (client.is_waiting) return jobs_.push_back({Clock::now() + delay_, socket, client.number});
            if (!reply(socket, packs)) return;
        }
    }

    void work() const { update_stock(work_, sleep_, locks_); }

    bool reply(int socket, bool packs) {
        work();
        clients_.at(socket).output =
            packs ? reply_with(deflated(body_), "Content-Encoding: deflate\r\n") : reply_;
        return flush(socket, false);
    }

    bool flush(int socket, bool resumes) {
        Client& client = clients_.at(socket);
        while (client.sent < client.output.size()) {
            const ssize_t size =
                ::send(socket, &client.output[client.sent], client.output.size() - client.sent, 0);
            client.sent += std::max<ssize_t>(size, 0);
            if (size >= 0) continue;
            if (errno != EAGAIN) return drop(socket);
            if (has("truncates")) break;
            use_cpu(microseconds{arguments_["resume-us"]});
            client.ballast.resize(arguments_["resume-kb"] * 1024, 1);
            if (!has("blocks-writing")) {
                watch(socket, EPOLLOUT);
                return true;
            }
            wait_for(socket, POLLOUT);
        }
        client.output.clear();
        client.sent = 0;
        if (resumes) watch(socket, EPOLLIN);
        return true;
    }

    void run_jobs() {
        for (; !jobs_.empty() && jobs_.front().due <= Clock::now(); jobs_.pop_front()) {
            const auto [due, socket, number] = jobs_.front();
            if (clients_.contains(socket) && clients_.at(socket).number == number) {
                clients_.at(socket).is_waiting = false;
                if (reply(socket, false)) answer(socket);
            } else if (has("orphans")) {
                work();
            }
        }
    }

    const Arguments& arguments_;
    const microseconds work_{arguments_["work-us"]};
    const microseconds sleep_{arguments_["sleep-us"]};
    const milliseconds delay_{arguments_["delay-ms"]};
    const bool locks_ = has("locks");
    const bool compresses_ = has("compresses");
    const std::string body_ = std::string(std::max(arguments_["size-kb"] * 1024, 100L), 'x');
    const std::string reply_ = reply_with(body_);

    const int listener_ = listen_on_loopback(arguments_);
    const int epoll_ = ::epoll_create1(0);
    std::array<char, 16'384> buffer_{};
    std::unordered_map<int, Client> clients_;
    long clients_seen_ = 0;
    std::deque<Job> jobs_;
    std::list<std::vector<char>> forgotten_;
    long last_of_burst_ = -1;
};

}  // namespace
}  // namespace specimen

/// Several `threads` need `reuseport` too.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    if (arguments["sigpipe"] == 0) std::signal(SIGPIPE, SIG_IGN);
    std::deque<specimen::Loop> loops;
    for (long i = 0; i < std::max(arguments["threads"], 1L); ++i) loops.emplace_back(arguments);
    for (std::size_t i = 1; i < loops.size(); ++i) std::thread{[&loop = loops[i]] { loop.serve(); }}.detach();
    loops.front().serve();
}
