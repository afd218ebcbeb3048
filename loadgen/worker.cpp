#include "loadgen/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace layerbench::loadgen {
namespace {

using namespace std::chrono_literals;

constexpr Duration stall_check_period = 50ms;
constexpr Duration wake_up_allowance = 200us;

}  // namespace

Worker::Worker(const Endpoint& endpoint, const Workload& workload, unsigned connections)
    : endpoint_{endpoint},
      workload_{workload},
      epoll_{::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"},
      buffer_(std::size_t{256} * 1024) {
    const ReplyParser parser{
        {.answers_head = workload.request.is_head(), .keep_body = workload.expectation.needs_body()}};
    for (unsigned i = 0; i < connections; ++i) connections_.push_back({parser});
}

Tally Worker::run(const Burst& burst) {
    burst_ = burst;
    tally_ = {};
    unsent_ = 0;
    wait(0s);  // Whatever arrived between bursts is a close, or a reply that nobody asked for.
    idle_.clear();
    for (Connection& connection : connections_) {
        connection.served = false;
        idle_.push_back(&connection);
    }
    unsent_ = burst_.requests;
    const Duration cpu_before = *read_clock(CLOCK_THREAD_CPUTIME_ID);
    started_at_ = Clock::now();
    stop_at_ = started_at_ + burst.time;

    auto next_check = started_at_ + stall_check_period;
    while (!tally_.fault && !workload_.cancelled()) {
        send_due();
        const auto now = Clock::now();
        if (idle_.size() == connections_.size() && !sending(now)) break;
        if (now >= next_check) {
            look_for_stalls(now);
            next_check = now + stall_check_period;
        }
        Duration patience = burst.spin ? 0s : stall_check_period;
        if (!idle_.empty() && sending(now)) {
            patience = std::min(patience, burst.rate ? next_moment() - now - wake_up_allowance : 0s);
        }
        wait(patience);
    }
    tally_.elapsed = Clock::now() - started_at_;
    tally_.cpu = *read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    tally_.served_connections =
        static_cast<unsigned>(std::ranges::count(connections_, true, &Connection::served));
    if (burst.rate) tally_.unsent = unsent_;
    return std::move(tally_);
}

Clock::time_point Worker::next_moment() const {
    return started_at_ +
           from_seconds((static_cast<double>(burst_.requests - unsent_) + burst_.phase) / *burst_.rate);
}

void Worker::send_due() {
    while (!idle_.empty()) {
        const auto now = Clock::now();
        if (!sending(now)) return;
        const auto moment = burst_.rate ? next_moment() : now;
        if (moment > now) return;
        Connection& connection = *idle_.back();
        idle_.pop_back();
        start_batch(connection, moment, now);
    }
}

void Worker::start_batch(Connection& connection, Clock::time_point moment, Clock::time_point now) {
    connection.awaited = static_cast<unsigned>(std::min<std::uint64_t>(workload_.pipeline, unsent_));
    unsent_ -= connection.awaited;
    if (now - moment > 1ms) tally_.late += connection.awaited;
    connection.sent_at = moment;
    connection.waiting_since = now;
    write_batch(connection);
}

void Worker::write_batch(Connection& connection) {
    if (!connection.socket) {
        connection.socket = start_connecting(endpoint_);
        epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = &connection}};
        if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, connection.socket.get(), &event) != 0) {
            throw_errno("epoll_ctl");
        }
    }
    connection.output.clear();
    connection.written = 0;
    for (unsigned i = 0; i < connection.awaited; ++i) workload_.request.append_to(connection.output);
    flush(connection);
}

// A failed send needs no handling here: epoll reports the connection's end, and `receive` meets it.
void Worker::flush(Connection& connection) {
    const std::string_view rest = std::string_view{connection.output}.substr(connection.written);
    if (rest.empty()) return;
    const ssize_t sent = ::send(connection.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent > 0) connection.written += sent;
}

void Worker::wait(Duration patience) {
    if (patience > 0s && patience < stall_check_period) {  // epoll_wait counts in whole milliseconds.
        pollfd wanted{epoll_.get(), POLLIN, 0};
        const timespec time = to_timespec(patience);
        ::ppoll(&wanted, 1, &time, nullptr);
    }
    std::array<epoll_event, 256> events;
    const int timeout_ms = patience < stall_check_period ? 0 : static_cast<int>(patience / 1ms);
    const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), timeout_ms);
    for (int i = 0; i < count && !tally_.fault; ++i) {
        auto& connection = *static_cast<Connection*>(events[i].data.ptr);
        const bool peer_closed = (events[i].events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
        if ((events[i].events & EPOLLOUT) != 0) flush(connection);
        if ((events[i].events & EPOLLIN) != 0 || peer_closed) receive(connection, peer_closed);
        send_due();
    }
}

void Worker::receive(Connection& connection, bool peer_closed) {
    while (true) {
        const ssize_t received = ::recv(connection.socket.get(), buffer_.data(), buffer_.size(), 0);
        if (received < 0 && errno == EAGAIN) return;
        if (received <= 0) return on_close(connection);
        tally_.bytes += received;
        if (!consume(connection, std::string_view(buffer_.data(), received))) return;
        // A short read emptied the socket, and more input raises a new edge. Its end does not.
        if (static_cast<std::size_t>(received) < buffer_.size() && !peer_closed) return;
    }
}

/// Returns whether the socket is still worth reading.
bool Worker::consume(Connection& connection, std::string_view input) {
    while (!input.empty() && !tally_.fault) {
        if (connection.awaited == 0) {
            fail({Fault::Kind::surplus, "sent more replies than it got requests"});
            break;
        }
        const auto step = connection.parser.feed(input);
        if (step == ReplyParser::Step::malformed) {
            fail({Fault::Kind::malformed,
                  fmt::format("sent a reply that is not HTTP: {}", connection.parser.error())});
        } else if (step == ReplyParser::Step::done) {
            const bool keep_alive = connection.parser.reply().keep_alive;
            on_reply(connection);
            if (!keep_alive) {
                reconnect(connection);
                return false;
            }
        } else if (connection.parser.reply().body_bytes > workload_.expectation.max_body_bytes) {
            // It may never end.
            if (auto fault = check_reply(connection.parser.reply(), workload_.expectation))
                fail(std::move(*fault));
        }
    }
    return !tally_.fault;
}

void Worker::on_reply(Connection& connection) {
    if (auto fault = check_reply(connection.parser.reply(), workload_.expectation))
        return fail(std::move(*fault));
    const auto now = Clock::now();
    if (workload_.expectation.is_failure(connection.parser.reply().status)) {
        ++tally_.failures;
        if (workload_.live != nullptr) ++workload_.live->failures;
    } else if (!workload_.expectation.failures.empty()) {
        tally_.good_latency.record(now - connection.sent_at);
    }
    if (workload_.live != nullptr) ++workload_.live->replies;
    connection.parser.reset();
    connection.proven = true;
    connection.served = connection.served || now < stop_at_;
    connection.waiting_since = now;
    ++tally_.requests;
    tally_.latency.record(now - connection.sent_at);
    if (--connection.awaited == 0) idle_.push_back(&connection);
}

void Worker::on_close(Connection& connection) {
    if (connection.parser.ends_at_close()) {
        on_reply(connection);
    } else if (connection.parser.started()) {
        fail({Fault::Kind::malformed, "closed a connection in mid-reply"});
    } else if (!connection.proven) {
        fail({Fault::Kind::closed, "refused a new connection, or closed it without a reply"});
    }
    reconnect(connection);
}

// HTTP lets a server close a connection between replies. What it left unanswered is sent again.
void Worker::reconnect(Connection& connection) {
    connection.socket = {};
    connection.proven = false;
    ++tally_.reconnects;
    if (connection.awaited > 0 && !tally_.fault) write_batch(connection);
}

void Worker::look_for_stalls(Clock::time_point now) {
    if (std::ranges::any_of(connections_, [&](const Connection& connection) {
            return connection.awaited > 0 && now - connection.waiting_since > workload_.timeout;
        })) {
        fail({Fault::Kind::stalled,
              fmt::format("left a request unanswered for {:g} s", seconds(workload_.timeout))});
    }
}

void Worker::fail(Fault fault) {
    if (!tally_.fault) tally_.fault = std::move(fault);
}

}  // namespace layerbench::loadgen
