#include "loadgen/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "loadgen/http2.hpp"
#include "loadgen/websocket.hpp"

namespace layerbench::loadgen {
namespace {

constexpr Duration stall_check_period = 50ms;
constexpr Duration wake_up_allowance = 200us;
// A login may hash a password for a tenth of a second, so a thousand at once would outlast the timeout.
constexpr std::size_t most_logins_at_once = 8;
constexpr std::uint64_t large_body_bytes = std::uint64_t{256} * 1024;

std::unique_ptr<Protocol> protocol_for(const Workload& workload, std::span<const User> users) {
    if (runs_on_http2(workload.link.protocol)) return std::make_unique<Http2>(workload, users);
    if (workload.link.protocol == ProtocolKind::websocket)
        return std::make_unique<WebSocket>(workload, users);
    return std::make_unique<Http1>(workload, users);
}

}  // namespace

Worker::Worker(const Endpoint& endpoint, const Workload& workload, unsigned parts, unsigned index)
    : endpoint_{endpoint},
      workload_{workload},
      epoll_{::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"},
      buffer_(std::size_t{256} * 1024),
      order_{workload.scenario, seed_for(workload.seed, index)},
      expects_failures_{std::ranges::any_of(
          workload.scenario.routes, [](const Route& route) { return !route.expectation.failures.empty(); })} {
    if (workload.link.tls) tls_.emplace(workload.link);
    for (unsigned number = index; number < workload.connections; number += parts)
        connections_.push_back(
            {std::vector(workload.streams, User{workload.scenario, workload.first_user + number})});
    for (Connection& connection : connections_) {
        for (unsigned lane = 0; lane < workload.streams; ++lane)
            connection.lanes.push_back({&connection, lane});
        connection.protocol = protocol_for(workload, connection.users);
    }
    most_busy_ = lanes_ = connections_.size() * workload.streams;
}

Tally Worker::log_in() {
    if (!workload_.scenario.has_login()) return {};
    const std::span own = std::span{connections_}.first(workload_.shares_login ? 1 : connections_.size());
    for (Connection& connection : own)
        connection.lanes[0].next_step = {.route = workload_.scenario.mix_size()};
    most_busy_ = most_logins_at_once;
    Tally tally = run({.requests = 0, .whole_visits = true});
    most_busy_ = lanes_;
    for (const Connection& connection : own)
        std::ranges::move(connection.users[0].secrets(), std::back_inserter(tally.secrets));
    for (Connection& connection : connections_)
        std::ranges::fill(connection.users, User{(workload_.shares_login ? own[0] : connection).users[0]});
    return tally;
}

void Worker::hang_up() {
    for (Connection& connection : connections_) {
        if (workload_.link.has_handshake()) finish(connection);
        reconnect(connection);
    }
}

void Worker::begin(Burst burst) {
    const std::size_t routes = workload_.scenario.routes.size();
    if (burst.volleys > 0) burst.requests = burst.volleys * lanes_ * workload_.pipeline;
    if (burst.seed) order_.restart(*burst.seed);
    schedule_ = {};
    burst_ = {};
    tally_ = {};
    tally_.routes.resize(routes);
    wait(0s);  // Whatever arrived between bursts is a close, or a reply that nobody asked for.
    burst_ = burst;
    // The first reply of a burst is the least typical, but a rare route may have no other.
    sampling_.assign(routes, {.next = !burst.samples_replies ? 0U : routes > 1 ? 1U : 2U});
    idle_.clear();
    idle_in_visits_ = 0;
    for (Connection& connection : connections_) {
        connection.served = false;
        for (Lane& lane : connection.lanes) make_idle(lane);
    }
}

Tally Worker::run(const Burst& burst) {
    begin(burst);
    const Duration cpu_before = *read_clock(CLOCK_THREAD_CPUTIME_ID);
    const auto started_at = Clock::now();
    schedule_ = {burst_, started_at};
    last_reply_at_ = started_at;

    auto next_check = started_at + stall_check_period;
    Duration polled_in_vain{0};
    std::optional<Clock::time_point> polling_since;
    while (!tally_.fault && !workload_.cancelled()) {
        send_due();
        const auto now = Clock::now();
        if (polling_since) polled_in_vain += now - *polling_since;
        const auto next = schedule_.next(now);
        if (idle_.size() == lanes_ && !next) break;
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

void Worker::make_idle(Lane& lane) {
    idle_.push_back(&lane);
    if (lane.next_step) {
        ++idle_in_visits_;
    } else {
        std::swap(idle_.back(), idle_[idle_.size() - 1 - idle_in_visits_]);
    }
}

/// The moment of the next request, if that has come.
std::optional<Clock::time_point> Worker::take_due(Clock::time_point now) {
    const auto due = schedule_.next(now);
    if (!due || *due > now) return std::nullopt;
    schedule_.advance();
    if (now - *due > 1ms) ++tally_.late;
    return due;
}

/// Gives each idle lane the requests that are due. Neighbours on one connection share a write.
void Worker::send_due() {
    if (burst_.volleys > 0 && idle_.size() < lanes_) return;
    Connection* unflushed = nullptr;
    while (!idle_.empty() && lanes_ - idle_.size() < most_busy_ && !tally_.fault) {
        Lane& lane = *idle_.back();
        if (unflushed != nullptr && unflushed != lane.connection) flush(*std::exchange(unflushed, nullptr));
        if (room_on(*lane.connection) == 0) {
            lane.connection->parked.push_back(&lane);
            idle_in_visits_ -= lane.next_step ? 1 : 0;
        } else if (fill(lane)) {
            unflushed = lane.connection;
        } else {
            break;
        }
        idle_.pop_back();
    }
    if (unflushed != nullptr) flush(*unflushed);
}

/// With its next step, or up to a pipeline's worth of visits. Returns whether any was due.
bool Worker::fill(Lane& lane) {
    const auto now = Clock::now();
    if (lane.next_step) {
        const auto due = burst_.whole_visits ? now : take_due(now);
        if (!due) return false;
        request(lane, *std::exchange(lane.next_step, std::nullopt), *due);
        --idle_in_visits_;
    } else {
        for (unsigned room = room_on(*lane.connection); room > 0; --room) {
            const auto due = take_due(now);
            if (!due) break;
            request(lane, order_.next(burst_.entry), *due);
        }
    }
    if (lane.unanswered > 0) lane.connection->waiting_since = now;
    return lane.unanswered > 0;
}

void Worker::request(Lane& lane, Call call, Clock::time_point due) {
    Sampling& sampling = sampling_[call.route];
    call.due = due;
    call.lane = lane.number;
    call.is_sample = ++sampling.sent == sampling.next;
    if (call.is_sample) sampling.next *= sampling.is_large ? 64 : 4;
    lane.connection->protocol->request(call);
    ++lane.connection->requests;
    ++lane.unanswered;
}

void Worker::flush(Connection& connection) {
    const std::string_view output = connection.protocol->output();
    if (output.empty() && !connection.transport.has_backlog()) return;
    if (!connection.transport.is_open()) {
        connection.transport.open(endpoint_, tls_ ? &*tls_ : nullptr);
        epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = &connection}};
        if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, connection.transport.descriptor(), &event) != 0)
            throw_errno("epoll_ctl");
    }
    const std::size_t sent = connection.transport.send(output);
    connection.protocol->mark_sent(sent);
    if (workload_.record != nullptr && workload_.link.has_handshake() && sent > 0 && !connection.answered &&
        connection.arrivals.empty())
        connection.handshake_end = Clock::now();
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
        if ((events[i].events & EPOLLIN) != 0 || peer_closed) receive(connection, peer_closed);
        send_due();
        if (!tally_.fault) flush(connection);  // What did not fit before, and answers such as a pong.
    }
    return count > 0;
}

void Worker::receive(Connection& connection, bool peer_closed) {
    while (true) {
        const Transport::Input input = connection.transport.receive(buffer_);
        tally_.bytes += input.bytes.size();
        tally_.tls_records += input.tls_records;
        if (!consume(connection, input.bytes)) return;
        if (input.has_ended || connection.protocol->is_over()) return end(connection);
        // A short read emptied the socket, and more input raises a new edge. Its end does not.
        if (input.was_empty || (!input.may_have_more && !peer_closed)) return;
    }
}

/// Returns whether the socket is still worth reading.
bool Worker::consume(Connection& connection, std::string_view input) {
    Protocol& protocol = *connection.protocol;
    while ((!input.empty() || protocol.has_more()) && !tally_.fault) {
        Received received = protocol.read(input);
        if (workload_.record != nullptr && received.progress > 0)
            connection.arrivals.push_back(
                {Clock::now() - std::max(connection.waiting_since, connection.handshake_end),
                 received.progress});
        account_for(received, connection);
        if (received.reply == nullptr) continue;
        const bool is_spent = room_on(connection) == 0 && protocol.unanswered() == 0;
        if (received.reply->keep_alive && !is_spent) continue;
        const bool was_cut = workload_.scenario.events > 0 && !received.reply->keep_alive;
        // An HTTP/1.1 reply that is recorded, or that we close on, must be all that came. The next read names
        // the fault.
        if (!input.empty() && !was_cut && workload_.link.protocol == ProtocolKind::http1 &&
            (workload_.record != nullptr || received.reply->keep_alive))
            continue;
        if (!received.reply->keep_alive) count_end(connection);
        if (is_spent || was_cut) finish(connection);
        reconnect(connection);
        return false;
    }
    return !tally_.fault;
}

void Worker::account_for(Received& received, Connection& connection) {
    if (received.fault) return give_up_reply(std::move(*received.fault), connection);
    if (received.reply == nullptr) return;
    const Reply& reply = *received.reply;
    const Call& call = received.call;
    const TlsSession* tls = connection.transport.tls();
    const Expectation& expectation = workload_.scenario.routes[call.route].expectation;
    auto fault = check_reply(reply, expectation);
    if (workload_.record != nullptr) {
        workload_.record->push_back({reply, std::string{received.raw}, std::exchange(connection.arrivals, {}),
                                     call.route, connection.users[call.lane].describe(call),
                                     tls != nullptr ? std::optional{tls->terms()} : std::nullopt,
                                     connection.protocol->stream_limit()});
    } else if (fault) {
        return fail(std::move(*fault), connection, call);
    }
    const auto now = Clock::now();
    const bool failed = expectation.is_failure(reply.status);
    count(received, failed, now);
    if (!fault && !failed) carry_on_visit(received, connection);
    if (!connection.answered && tls != nullptr && tls->was_resumed()) ++tally_.resumed;
    connection.served = connection.served || !schedule_.is_out_of_time(now);
    connection.answered = true;
    connection.waiting_since = last_reply_at_ = now;
    if (Lane& lane = connection.lanes[call.lane]; --lane.unanswered == 0) make_idle(lane);
}

void Worker::count(const Received& received, bool failed, Clock::time_point now) {
    const Call& call = received.call;
    const Duration latency = now - call.due;
    RouteTally& route = tally_.routes[call.route];
    ++tally_.requests;
    ++route.requests;
    tally_.latency.record(latency);
    if (workload_.live != nullptr) ++workload_.live->replies;
    if (failed) {
        ++tally_.failures;
        if (workload_.live != nullptr) ++workload_.live->failures;
    } else {
        if (expects_failures_) tally_.good_latency.record(latency);
        if (tally_.routes.size() > 1) route.latency.record(latency);
    }
    sampling_[call.route].is_large = received.reply->body_bytes > large_body_bytes;
    if (call.is_sample) tally_.samples.push_back({call.route, *received.reply});
}

void Worker::carry_on_visit(const Received& received, Connection& connection) {
    const Call& call = received.call;
    if (auto fault = connection.users[call.lane].learn(call.route, *received.reply))
        return fail(std::move(*fault), connection, call);
    if (workload_.scenario.is_followed(call.route))
        connection.lanes[call.lane].next_step = {
            .route = call.route + 1, .draw = call.draw, .sequence = call.sequence};
}

void Worker::count_unanswered(const Connection& connection) {
    const unsigned unanswered = connection.protocol->in_flight();
    tally_.resent += unanswered;
    if (unanswered > 0) ++tally_.routes[connection.protocol->oldest().route].resent;
    if (unanswered > 0 && connection.protocol->output().empty() && connection.transport.was_all_read())
        tally_.dropped += unanswered;
}

void Worker::count_end(const Connection& connection) {
    ++tally_.reconnects;
    tally_.replies_before_ends += connection.requests - connection.protocol->unanswered();
}

/// The server has ended the connection.
void Worker::end(Connection& connection) {
    if (const TlsSession* tls = connection.transport.tls(); tls != nullptr && !tls->error().empty())
        return fail({Fault::Kind::tls, "failed in TLS: " + tls->error()});
    Received received = connection.protocol->read_end();
    if (received.fault && connection.transport.is_in_handshake())
        received.fault->detail = "refused a new connection, or closed it in the TLS handshake";
    account_for(received, connection);
    count_unanswered(connection);
    count_end(connection);
    if (connection.protocol->is_over()) finish(connection);
    reconnect(connection);
}

/// Closes it as a client does that has finished.
void Worker::finish(Connection& connection) {
    if (!connection.transport.is_open()) return;
    connection.protocol->say_goodbye();
    flush(connection);
    connection.transport.finish();
}

/// What the server left unanswered is sent again.
void Worker::reconnect(Connection& connection) {
    connection.transport.close();
    connection.answered = false;
    connection.requests = connection.protocol->unanswered();
    for (Lane* lane : connection.parked) make_idle(*lane);
    connection.parked.clear();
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
        return !each.answered && each.protocol->unanswered() > 0 &&
               (each.transport.is_in_handshake() || each.protocol->output().empty()) &&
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
    if (connection.protocol->unanswered() == 0) return fail(std::move(fault));
    fail(std::move(fault), connection, connection.protocol->oldest());
}

void Worker::fail(Fault fault, const Connection& connection, const Call& call) {
    fault.request = connection.users[call.lane].describe(call);
    fault.route = call.route;
    fail(std::move(fault));
}

void Worker::fail(Fault fault) {
    if (!tally_.fault) tally_.fault = std::move(fault);
}

}  // namespace layerbench::loadgen
