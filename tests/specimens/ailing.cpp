// An epoll server with a planted ailment for each argument: one that requests on warm connections, in a young
// process, do not show.

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <list>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tests/specimens/specimen.hpp"

namespace specimen {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr std::string_view plain_reply = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
constexpr std::string_view stream_start =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
constexpr std::string_view one_event = "c\r\ndata: tick\n\n\r\n";
constexpr milliseconds event_gap{10};
constexpr int events_in_a_stream = 5;

/// Hides a value from the optimizer, which would otherwise remove the work behind it.
template <typename T>
void keep(T value) {
    asm volatile("" : : "g"(value) : "memory");
}

void compute(long steps) {
    std::uint64_t value = 3;
    for (long i = 0; i < steps; ++i) keep(value = value * value + 1);
}

void forget_thread() {
    std::thread{[] { ::pause(); }}.detach();
}

struct Client {
    std::vector<char> buffer;
    std::uint64_t number = 0;
    long visits = 0;
    RequestEnds ends;
};

struct Stream {
    Clock::time_point due;
    int socket;
    std::uint64_t client;
    int events = 0;
    std::string unsent{stream_start};
};

class Server {
public:
    explicit Server(const Arguments& arguments) : arguments_{arguments} {
        watch(listener_);
        if (arguments["ask"] > 0) upstream_ = connect_on_loopback(arguments["ask"]);
    }

    [[noreturn]] void serve() {
        std::array<epoll_event, 128> ready{};
        const auto wait = [&](int ms) { return ::epoll_wait(epoll_, ready.data(), ready.size(), ms); };
        while (true) {
            continue_streams();
            int count = wait(!streams_.empty() ? 1 : nap_.count() > 0 ? 5 : -1);
            for (; count == 0 && nap_.count() > 0; count = wait(0)) std::this_thread::sleep_for(nap_);
            for (int i = 0; i < count; ++i)
                ready[i].data.fd == listener_ ? take_client() : read_from(ready[i].data.fd);
        }
    }

private:
    void watch(int socket) const {
        epoll_event event{EPOLLIN, {.fd = socket}};
        ::epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event);
    }

    void take_client() {
        const int socket = ::accept(listener_, nullptr, nullptr);
        if (socket < 0) return;
        if (refuse_after_ > 0 && clients_seen_ >= refuse_after_ && clients_.size() > 2 &&
            !std::exchange(has_refused_, true)) {
            // A client that saw the end before it had asked for anything would just connect again.
            keep(::recv(socket, input_.data(), input_.size(), 0));
            return void(::close(socket));
        }
        set_option(socket, IPPROTO_TCP, TCP_NODELAY);
        compute(accept_steps_);
        for (long i = 0; i < accept_allocations_; ++i) keep(std::vector<char>(10).data());
        clients_[socket] = {std::vector<char>(client_bytes_, 1), ++clients_seen_};  // The client's buffer.
        watch(socket);
    }

    void drop_client(int socket) {
        if (forgets_buffers_) forgotten_.push_back(std::move(clients_[socket].buffer));
        clients_.erase(socket);
        if (forgets_descriptors_) keep(::open("/dev/null", O_RDONLY));
        if (forgets_threads_ && ++clients_dropped_ % 4 == 0) forget_thread();
        ::close(socket);
    }

    void read_from(int socket) {
        const ssize_t size = ::recv(socket, input_.data(), input_.size(), 0);
        if (size <= 0) return drop_client(socket);
        const std::string_view input(input_.data(), size);
        for (int left = clients_[socket].ends.count_in(input); left > 0; --left) {
            if (input.starts_with("GET /steps/")) compute(std::strtol(&input[11], nullptr, 10));
            work();
            hold_memory();
            stream_.empty() ? send_all(socket, plain_reply)
                            : streams_.push_front({Clock::now(), socket, clients_[socket].number});
        }
    }

    void work() {
        ++requests_;
        compute(steps_ + (older_every_ > 0 ? requests_ * older_steps_ / older_every_ : 0));
        if (scans_) {
            for (auto& [socket, client] : clients_) {
                keep(++client.visits);
                compute(scan_steps_);
            }
        }
        if (stall_.count() > 0 && Clock::now() > next_stall_) {
            std::this_thread::sleep_for(stall_);
            next_stall_ = Clock::now() + stall_gap_;
        }
        if (upstream_ < 0) return;
        std::array<char, 256> answer{};
        send_all(upstream_, question_);
        if (::recv(upstream_, answer.data(), answer.size(), 0) <= 0) std::exit(1);
    }

    void hold_memory() {
        if (leak_bytes_ > 0)
            keep(std::memset(std::malloc(leak_bytes_), 1, leak_bytes_));  // The planted leak.
        if (map_every_ > 0 && requests_ % map_every_ == 0)
            keep(::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                        0));
        if (open_every_ > 0 && requests_ % open_every_ == 0) keep(::open("/dev/null", O_RDONLY));
        if (thread_every_ > 0 && requests_ % thread_every_ == 0) forget_thread();
        if (cache_entries_ == 0) return;
        cache_.emplace_back(100, 'x');
        if (std::ssize(cache_) > cache_entries_) cache_.pop_front();
    }

    /// `stream=flushed` sends each event when it is due, `held` all at the end, and `endless` never ends.
    void continue_streams() {
        while (!streams_.empty() && streams_.front().due <= Clock::now()) {
            Stream stream = std::move(streams_.front());
            streams_.pop_front();
            if (!clients_.contains(stream.socket) || clients_[stream.socket].number != stream.client)
                continue;
            const bool ends = ++stream.events == events_in_a_stream && stream_ != "endless";
            stream.unsent.append(one_event).append(ends ? "0\r\n\r\n" : "");
            if (ends || stream_ != "held") {
                send_all(stream.socket, stream.unsent);
                stream.unsent.clear();
            }
            stream.due = Clock::now() + event_gap;
            if (!ends) streams_.push_back(std::move(stream));
        }
    }

    const Arguments& arguments_;
    const long steps_ = arguments_["steps"];
    const long older_every_ = arguments_["older-every"];
    const long older_steps_ = std::stol(arguments_.text("older-steps", "1"));
    const long accept_steps_ = arguments_["accept-steps"];
    const long client_bytes_ = arguments_["client-kb"] * 1024;
    const bool forgets_buffers_ = arguments_["forget-buffers"] != 0;
    const bool forgets_descriptors_ = arguments_["forget-descriptors"] != 0;
    const bool forgets_threads_ = arguments_["forget-threads"] != 0;
    const long accept_allocations_ = arguments_["accept-allocations"];
    const std::uint64_t refuse_after_ = arguments_["refuse-after"];
    const long thread_every_ = arguments_["thread-every"];
    const std::vector<char> table_ = std::vector<char>(arguments_["table-mb"] << 20, 1);
    const bool scans_ = arguments_["scan"] != 0;
    const long scan_steps_ = arguments_["scan-steps"];
    const long leak_bytes_ = arguments_["leak-bytes"];
    const long map_every_ = arguments_["map-every"];
    const long open_every_ = arguments_["open-every"];
    const long cache_entries_ = arguments_["cache-entries"];
    const milliseconds stall_{arguments_["stall-ms"]};
    const milliseconds stall_gap_{std::stol(arguments_.text("stall-gap-ms", "1000"))};
    const milliseconds nap_{arguments_["nap-ms"]};
    const std::string stream_ = arguments_.text("stream");
    const std::string question_ = "GET /steps/" + arguments_.text("ask-steps", "0") + " HTTP/1.1\r\n\r\n";

    const int listener_ = listen_on_loopback(arguments_);
    const int epoll_ = ::epoll_create1(0);
    int upstream_ = -1;
    std::array<char, 16'384> input_{};
    std::unordered_map<int, Client> clients_;
    std::uint64_t clients_seen_ = 0;
    std::uint64_t clients_dropped_ = 0;
    bool has_refused_ = false;
    std::list<std::vector<char>> forgotten_;
    std::deque<std::string> cache_;
    std::deque<Stream> streams_;
    long requests_ = 0;
    Clock::time_point next_stall_ =
        Clock::now() + milliseconds{std::stol(arguments_.text("stall-from-ms", "1000"))};
};

}  // namespace
}  // namespace specimen

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    const specimen::Arguments arguments{argc, argv};
    std::this_thread::sleep_for(std::chrono::milliseconds{arguments["start-ms"]});
    specimen::Server{arguments}.serve();
}
