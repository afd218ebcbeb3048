#include "loadgen/worker.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "loadgen/protocols.hpp"

namespace layerbench::loadgen {
namespace {

constexpr Duration stall_check_period = 50ms;
constexpr Duration longest_busy_spell = 500ms;
constexpr Duration wake_up_allowance = 200us;
constexpr std::uint64_t small_body_bytes = 2048;
constexpr std::uint64_t large_body_bytes = std::uint64_t{256} * 1024;
// A login may hash a password for a tenth of a second, so a thousand at once would outlast the timeout.
constexpr std::size_t most_logins_at_once = 8;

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
    idle_.set_capacity(lanes_);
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

void Worker::open() {
    int tries_left = Transport::most_tries_to_open;
    for (Connection& connection : connections_) {
        while (!connection.transport.is_open()) {
            open(connection);
            if (connection.transport.found_queue_full(tries_left)) connection.transport.close();
        }
    }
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
    waited_ = 0s;
    wait(0s);  // Whatever arrived between bursts is a close, or a reply that nobody asked for.
    tally_.may_have_timed_out = tally_.reconnects > 0 || burst.rate;
    burst_ = burst;
    // The first reply of a burst is the least typical, but a rare route may have no other.
    sampling_.assign(routes, {.next = burst.samples != Samples::few ? 0U : routes > 1 ? 1U : 2U});
    idle_.clear();
    idle_in_visits_ = 0;
    for (Connection& connection : connections_) connection.served = false;
    // Streams that send together share a write. At a fixed rate they seldom do, and all connections take
    // part.
    for (std::size_t i = 0; i < lanes_; ++i) {
        make_idle(burst.rate ? connections_[i % connections_.size()].lanes[i / connections_.size()]
                             : connections_[i / workload_.streams].lanes[i % workload_.streams]);
    }
}

Tally Worker::run(const Burst& burst) {
    begin(burst);
    const Duration cpu_before = *read_clock(CLOCK_THREAD_CPUTIME_ID);
    started_at_ = Clock::now();
    schedule_ = {burst_, started_at_};
    absences_ = {burst.rate.value_or(0), started_at_};
    last_reply_at_ = started_at_;

    auto next_check = started_at_ + stall_check_period;
    Duration polled_in_vain{0};
    std::optional<Clock::time_point> polling_since;
    while (!tally_.fault && !workload_.cancelled()) {
        send_due();
        schedule_.end_first_volley();
        const auto now = Clock::now();
        absences_.look(now, tally_.lateness);
        if (polling_since) polled_in_vain += now - *polling_since;
        const auto next = schedule_.next(now);
        if (idle_.size() == lanes_ && !next) break;
        if (now >= next_check) {
            // Time in which the generator was stopped is not the server's.
            if (const Duration away = now - next_check; away > longest_busy_spell) {
                for (Connection& connection : connections_)
                    connection.waiting_since = std::min(now, connection.waiting_since + away);
                last_reply_at_ = std::min(now, last_reply_at_ + away);
            }
            wait(0s);  // Nor is a reply late that has only not been read yet.
            look_for_stalls(now);
            if (!next) look_for_starvation(now);
            next_check = now + stall_check_period;
            polling_since.reset();
            continue;
        }
        Duration patience = burst.spin ? 0s : stall_check_period;
        if (!idle_.empty() && next) patience = std::min(patience, *next - now - wake_up_allowance);
        absences_.sleep_for(patience);
        polling_since = !wait(patience) && burst.spin ? std::optional{now} : std::nullopt;
    }
    tally_.elapsed = Clock::now() - started_at_;
    if (const auto replies = static_cast<double>(tally_.requests); replies > 0 && !burst.rate) {
        const auto at_once = static_cast<double>(lanes_ * workload_.pipeline);
        tally_.steady_rate = std::min(std::max(tally_.steady_rate, replies / seconds(tally_.elapsed)),
                                      at_once * replies / seconds(waited_));
    }
    tally_.cpu = std::max<Duration>(*read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before - polled_in_vain, 0s);
    tally_.served_connections =
        static_cast<unsigned>(std::ranges::count(connections_, true, &Connection::served));
    if (burst.rate) {
        count_unsent(started_at_ + tally_.elapsed);
        tally_.lateness.record(
            0s, tally_.latency.count() - std::min(tally_.latency.count(), tally_.lateness.count()));
    }
    return std::move(tally_);
}

/// They have waited at least until now. Left out, they would take a stall at the end of the burst with them.
void Worker::count_unsent(Clock::time_point now) {
    tally_.unsent = schedule_.unsent();
    if (tally_.unsent == 0) return;
    const auto [first, last] = schedule_.unsent_span();
    const Duration least = now - last;
    const Duration most = now - first;
    tally_.latency.record_spread(least, most, tally_.unsent);
    tally_.second_half.record_spread(least, most, tally_.unsent);
    if (expects_failures_) tally_.good_latency.record_spread(least, most, tally_.unsent);
    if (tally_.routes.size() == 1) return;
    const std::vector<double> shares = workload_.scenario.shares();
    for (std::size_t route = 0; route < shares.size(); ++route)
        tally_.routes[route].latency.record_spread(
            least, most, std::llround(shares[route] * static_cast<double>(tally_.unsent)));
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

/// At a fixed rate, the lane that has rested longest goes next, or a low rate would load one socket alone.
void Worker::make_idle(Lane& lane) {
    if (burst_.rate && !lane.next_step) return idle_.push_front(&lane);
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
            request(lane, next_visit(), *due);
        }
    }
    if (lane.unanswered > 0) lane.connection->waiting_since = now;
    return lane.unanswered > 0;
}

/// Samples fall on powers of two, so servers whose replies differ in size still share some.
Call Worker::next_visit() {
    Call call = order_.next(burst_.entry);
    call.draw = burst_.draw.value_or(call.draw);
    Sampling& sampling = sampling_[call.route];
    call.is_sample = ++sampling.sent == sampling.next || burst_.samples == Samples::all;
    if (call.is_sample)
        sampling.next *= sampling.body_bytes > large_body_bytes   ? 64
                         : sampling.body_bytes > small_body_bytes ? 4
                                                                  : 2;
    return call;
}

void Worker::request(Lane& lane, Call call, Clock::time_point due) {
    call.due = due;
    call.lane = lane.number;
    lane.connection->protocol->request(call);
    ++lane.connection->requests;
    ++lane.unanswered;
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

}  // namespace layerbench::loadgen
