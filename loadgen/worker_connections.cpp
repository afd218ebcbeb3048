// The half of a worker that looks after one connection: its bytes, its replies, its end and its faults.

#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <utility>

#include "loadgen/worker.hpp"

namespace layerbench::loadgen {

void Worker::open(Connection& connection) {
    connection.transport.open(endpoint_, tls_ ? &*tls_ : nullptr);
    epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = &connection}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, connection.transport.descriptor(), &event) != 0)
        throw_errno("epoll_ctl");
}

void Worker::flush(Connection& connection) {
    const std::string_view output = connection.protocol->output();
    if (output.empty() && !connection.transport.has_backlog()) return;
    if (!connection.transport.is_open()) open(connection);
    const std::size_t sent = connection.transport.send(output);
    connection.protocol->mark_sent(sent);
    if (workload_.record != nullptr && workload_.link.has_handshake() && sent > 0 && !connection.answered &&
        connection.arrivals.empty())
        connection.handshake_end = Clock::now();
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
        tally_.dropped += protocol.take_refusals();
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
    Reply& reply = *received.reply;
    const Call& call = received.call;
    // A stream that we cut short cannot be decoded.
    if (auto undecodable = workload_.scenario.events > 0 ? std::nullopt : decoder_.decode(reply))
        return fail(std::move(*undecodable), connection, call);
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
    absences_.look(now, tally_.lateness);
    count(received, failed, now);
    if (call.is_sample)
        tally_.samples.push_back({call.route, call.draw, reply, connection.users[call.lane].describe(call)});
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
    waited_ += latency;
    if (!schedule_.next(now))
        tally_.steady_rate =
            std::max(tally_.steady_rate, static_cast<double>(tally_.requests) / seconds(now - started_at_));
    if (workload_.live != nullptr) ++workload_.live->replies;
    if (failed) {
        ++tally_.failures;
        if (workload_.live != nullptr) ++workload_.live->failures;
    } else {
        if (expects_failures_) tally_.good_latency.record(latency);
        if (burst_.rate && schedule_.is_in_second_half(call.due)) tally_.second_half.record(latency);
        if (tally_.routes.size() > 1) route.latency.record(latency);
    }
    sampling_[call.route].body_bytes = received.reply->body_bytes;
}

void Worker::carry_on_visit(const Received& received, Connection& connection) {
    const Call& call = received.call;
    if (auto fault = connection.users[call.lane].learn(call.route, *received.reply))
        return fail(std::move(*fault), connection, call);
    if (workload_.scenario.is_followed(call.route))
        connection.lanes[call.lane].next_step = {.route = call.route + 1,
                                                 .draw = call.draw,
                                                 .sequence = call.sequence,
                                                 .is_sample = call.is_sample};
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
    if (connection.requests == 0) return reconnect(connection);  // It was opened ahead, and timed out unused.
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
    tally_.was_starved = !tally_.fault;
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
