#include "loadgen/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <utility>

#include "loadgen/http1.hpp"

namespace layerbench::loadgen {
namespace {

constexpr Duration stall_check_period = 50ms;
constexpr Duration wake_up_allowance = 200us;
constexpr std::uint64_t large_body_bytes = std::uint64_t{256} * 1024;

}  // namespace

Worker::Worker(const Endpoint& endpoint, const Workload& workload, unsigned connections)
    : endpoint_{endpoint},
      workload_{workload},
      epoll_{::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"},
      connections_(connections),
      buffer_(std::size_t{256} * 1024) {
    for (Connection& connection : connections_) connection.protocol = std::make_unique<Http1>(workload);
}

Tally Worker::run(Burst burst) {
    in_volleys_ = burst.volleys > 0;
    if (in_volleys_) burst.requests = burst.volleys * connections_.size() * workload_.pipeline;
    schedule_ = {};
    tally_ = {};
    wait(0s);  // Whatever arrived between bursts is a close, or a reply that nobody asked for.
    idle_.clear();
    for (Connection& connection : connections_) {
        connection.served = false;
        idle_.push_back(&connection);
    }
    const Duration cpu_before = *read_clock(CLOCK_THREAD_CPUTIME_ID);
    const auto started_at = Clock::now();
    schedule_ = {burst, started_at};
    last_reply_at_ = started_at;
    next_sample_ = burst.samples_replies ? 1 : 0;

    auto next_check = started_at + stall_check_period;
    Duration polled_in_vain{0};
    std::optional<Clock::time_point> polling_since;
    while (!tally_.fault && !workload_.cancelled()) {
        send_due();
        const auto now = Clock::now();
        if (polling_since) polled_in_vain += now - *polling_since;
        const auto next = schedule_.next(now);
        if (idle_.size() == connections_.size() && !next) break;
        if (now >= next_check) {
            look_for_stalls(now);
            if (!next) look_for_starvation(now);
            next_check = now + stall_check_period;
        }
        Duration patience = burst.spin ? 0s : stall_check_period;
        if (!idle_.empty() && next) patience = std::min(patience, *next - now - wake_up_allowance);
        polling_since = !wait(patience) && burst.spin ? std::optional{now} : std::nullopt;
    }
    tally_.elapsed = Clock::now() - started_at;
    tally_.cpu = std::max<Duration>(*read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before - polled_in_vain, 0s);
    tally_.served_connections =
        static_cast<unsigned>(std::ranges::count(connections_, true, &Connection::served));
    if (burst.rate) tally_.unsent = schedule_.unsent();
    return std::move(tally_);
}

unsigned Worker::open_connections() const {
    return static_cast<unsigned>(
        std::ranges::count_if(connections_, [](const Connection& each) { return each.transport.is_open(); }));
}

/// How many requests it may be given at once. Zero once it has had all that a connection may carry.
unsigned Worker::room_on(const Connection& connection) const {
    const unsigned limit = workload_.requests_per_connection;
    return limit == 0 ? workload_.pipeline : std::min(workload_.pipeline, limit - connection.requests);
}

/// Gives each idle connection the requests that are due, up to a pipeline's worth.
void Worker::send_due() {
    if (in_volleys_ && idle_.size() < connections_.size()) return;
    while (!idle_.empty()) {
        Connection& connection = *idle_.back();
        const auto now = Clock::now();
        unsigned batch = 0;
        for (const unsigned room = room_on(connection); batch < room; ++batch) {
            const auto due = schedule_.next(now);
            if (!due || *due > now) break;
            schedule_.advance();
            if (now - *due > 1ms) ++tally_.late;
            connection.protocol->request(*due);
        }
        if (batch == 0) return;
        idle_.pop_back();
        connection.requests += batch;
        connection.waiting_since = now;
        flush(connection);
    }
}

void Worker::flush(Connection& connection) {
    const std::string_view output = connection.protocol->output();
    if (output.empty()) return;
    if (!connection.transport.is_open()) {
        connection.transport.open(endpoint_);
        epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = &connection}};
        if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, connection.transport.descriptor(), &event) != 0)
            throw_errno("epoll_ctl");
    }
    connection.protocol->mark_sent(connection.transport.send(output));
}

/// Returns whether anything happened.
bool Worker::wait(Duration patience) {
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
    return count > 0;
}

void Worker::receive(Connection& connection, bool peer_closed) {
    while (const auto input = connection.transport.receive(buffer_)) {
        if (input->empty()) {
            Received received = connection.protocol->read_end();
            account_for(received, connection);
            count_unanswered(connection);
            ++tally_.reconnects;
            return reconnect(connection);
        }
        tally_.bytes += input->size();
        if (workload_.record != nullptr)
            connection.arrivals.push_back({Clock::now() - connection.waiting_since, input->size()});
        if (!consume(connection, *input)) return;
        // A short read emptied the socket, and more input raises a new edge. Its end does not.
        if (input->size() < buffer_.size() && !peer_closed) return;
    }
}

/// Returns whether the socket is still worth reading.
bool Worker::consume(Connection& connection, std::string_view input) {
    while (!input.empty() && !tally_.fault) {
        Received received = connection.protocol->read(input);
        account_for(received, connection);
        if (received.reply == nullptr) continue;
        const bool is_spent = room_on(connection) == 0 && connection.protocol->unanswered() == 0;
        if (received.reply->keep_alive && !is_spent) continue;
        const bool was_cut = workload_.scenario.events > 0 && !received.reply->keep_alive;
        // A reply that is recorded, or that we close on, must be all that came. The next read names the
        // fault.
        if (!input.empty() && !was_cut && (workload_.record != nullptr || received.reply->keep_alive))
            continue;
        if (!received.reply->keep_alive) ++tally_.reconnects;
        if (is_spent || was_cut) connection.transport.finish();
        reconnect(connection);
        return false;
    }
    return !tally_.fault;
}

void Worker::account_for(Received& received, Connection& connection) {
    if (received.fault) return give_up_reply(std::move(*received.fault), connection);
    if (received.reply == nullptr) return;
    const Expectation& expectation = workload_.scenario.expectation;
    if (workload_.record != nullptr) {
        workload_.record->push_back(
            {*received.reply, std::string{received.raw}, std::exchange(connection.arrivals, {})});
    } else if (auto fault = check_reply(*received.reply, expectation)) {
        return fail(std::move(*fault));
    }
    const auto now = Clock::now();
    if (expectation.is_failure(received.reply->status)) {
        ++tally_.failures;
        if (workload_.live != nullptr) ++workload_.live->failures;
    } else if (!expectation.failures.empty()) {
        tally_.good_latency.record(now - received.due);
    }
    if (workload_.live != nullptr) ++workload_.live->replies;
    connection.served = connection.served || !schedule_.is_out_of_time(now);
    connection.answered = true;
    connection.waiting_since = last_reply_at_ = now;
    if (received.is_sample) tally_.samples.push_back(*received.reply);
    // Samples thin out as the burst goes on, so that they cost next to nothing.
    if (++tally_.requests == next_sample_) {
        connection.protocol->sample_next_reply();
        next_sample_ *= received.reply->body_bytes > large_body_bytes ? 64 : 4;
    }
    tally_.latency.record(now - received.due);
    if (connection.protocol->unanswered() == 0) idle_.push_back(&connection);
}

void Worker::count_unanswered(const Connection& connection) {
    const unsigned unanswered = connection.protocol->unanswered();
    tally_.resent += unanswered;
    if (unanswered > 0 && connection.protocol->output().empty() && connection.transport.was_all_read())
        tally_.dropped += unanswered;
}

/// What the server left unanswered is sent again.
void Worker::reconnect(Connection& connection) {
    connection.transport.close();
    connection.answered = false;
    connection.requests = connection.protocol->unanswered();
    if (tally_.fault) return;
    connection.protocol->restart();
    flush(connection);
}

void Worker::look_for_stalls(Clock::time_point now) {
    for (const Connection& connection : connections_) {
        if (connection.protocol->unanswered() == 0 || now - connection.waiting_since <= workload_.timeout)
            continue;
        return give_up_reply({Fault::Kind::stalled, fmt::format("left a request unanswered for {:g} s",
                                                                seconds(workload_.timeout))},
                             connection);
    }
}

// A server with a thread for each connection takes the waiting ones only as it gives up on the idle ones. No
// single reply need outlast the timeout, and yet every burst would take many seconds to end.
void Worker::look_for_starvation(Clock::time_point now) {
    const Duration silence = now - last_reply_at_;
    if (silence < std::max(workload_.timeout / 4, 2 * tally_.latency.max())) return;
    const auto is_held = [](const Connection& each) {
        return each.answered && each.protocol->unanswered() == 0;
    };
    const auto is_starved = [](const Connection& each) {
        return !each.answered && each.protocol->unanswered() > 0 && each.protocol->output().empty() &&
               each.transport.is_all_delivered();
    };
    if (std::ranges::none_of(connections_, is_held) || std::ranges::none_of(connections_, is_starved)) return;
    for (Connection& connection : connections_) connection.served = is_held(connection);
    fail(
        {Fault::Kind::stalled,
         fmt::format("left new connections waiting for {:.1f} s while it held idle ones", seconds(silence))});
}

void Worker::give_up_reply(Fault fault, const Connection& connection) {
    const Duration waited = Clock::now() - connection.waiting_since;
    const bool is_too_long = fault.kind == Fault::Kind::stalled || fault.kind == Fault::Kind::body;
    const bool still_flows = !connection.arrivals.empty() && connection.arrivals.back().after > waited / 2;
    if (const std::uint64_t events = connection.protocol->events_so_far();
        is_too_long && still_flows && events >= 3)
        fault.events_per_second = static_cast<double>(events) / seconds(waited);
    fail(std::move(fault));
}

void Worker::fail(Fault fault) {
    if (!tally_.fault) tally_.fault = std::move(fault);
}

}  // namespace layerbench::loadgen
