#include "loadgen/stepped_clients.hpp"

#include <poll.h>

#include <algorithm>

#include "loadgen/protocols.hpp"

namespace layerbench::loadgen {

struct SteppedClients::Client {
    std::vector<User> users;  ///< For each stream.
    std::unique_ptr<Protocol> protocol;
    Transport transport;
    unsigned asked = 0;
    bool has_heard = false;  ///< Since it was last asked.

    [[nodiscard]] bool has_output() const { return !protocol->output().empty(); }
};

SteppedClients::SteppedClients(Endpoint endpoint, Workload workload)
    : endpoint_{std::move(endpoint)},
      workload_{std::make_unique<Workload>(std::move(workload))},
      tls_{workload_->link.tls ? std::make_unique<TlsClient>(workload_->link) : nullptr},
      user_{workload_->scenario, workload_->first_user},
      order_{workload_->scenario, workload_->seed},
      buffer_(std::size_t{64} * 1024) {}

SteppedClients::SteppedClients(SteppedClients&&) noexcept = default;
SteppedClients::~SteppedClients() = default;

bool SteppedClients::log_in(Duration patience) {
    const Scenario& scenario = workload_->scenario;
    for (unsigned route = scenario.mix_size(); route < scenario.routes.size(); ++route) {
        connect(1);
        clients_.back()->protocol->request({.route = route, .sequence = login_sequence_});
        if (!finish(patience) || tally_.fault) return false;
        user_ = clients_.back()->users.front();
        leave();
    }
    if (scenario.has_login()) tally_.secrets = user_.secrets();
    return true;
}

void SteppedClients::act_as(const SteppedClients& other) {
    user_ = other.user_.in(workload_->scenario);
}

SteppedClients::Client& SteppedClients::add_client() {
    Client& client = *clients_.emplace_back(std::make_unique<Client>());
    client.users.assign(workload_->streams, user_);
    client.protocol = protocol_for(*workload_, client.users);
    client.transport.open(endpoint_, tls_.get(), workload_->window_bytes.has_value());
    return client;
}

void SteppedClients::connect(unsigned count) {
    int tries_left = Transport::most_tries_to_open;
    for (unsigned opened = 0; opened < count; ++opened) {
        while (add_client().transport.found_queue_full(tries_left)) clients_.pop_back();
    }
}

void SteppedClients::connect_at_once(unsigned count) {
    for (unsigned opened = 0; opened < count; ++opened) add_client();
}

bool SteppedClients::shake_hands(Duration patience) {
    return run_until(
        [](Client& client) { return !client.transport.is_in_handshake() && !client.transport.has_backlog(); },
        patience, 0);
}

void SteppedClients::ask(unsigned route, unsigned requests, std::size_t clients) {
    for (const auto& client : std::span{clients_}.first(std::min(clients, clients_.size()))) {
        client->has_heard = false;
        for (unsigned number = 0; number < requests && client->transport.is_open(); ++number) {
            Call call = order_.next(route);
            call.lane = client->asked++ % workload_->streams;
            client->protocol->request(call);
        }
    }
}

std::size_t SteppedClients::unsent() {
    std::size_t most = 0;
    for (const auto& client : clients_) {
        if (client->transport.is_open()) most = std::max(most, client->protocol->output().size());
    }
    return most;
}

bool SteppedClients::send(std::size_t most) {
    bool moved = false;
    for (const auto& client : clients_) moved = flush(*client, most) || moved;
    return moved;
}

void SteppedClients::send_headers() {
    for (const auto& client : clients_) flush(*client, client->protocol->output().find("\r\n\r\n") + 4);
}

bool SteppedClients::await_bytes(Duration patience) {
    return run_until([](Client& client) { return client.has_heard; }, patience, 0);
}

bool SteppedClients::finish(Duration patience, bool leaves) {
    const auto is_answered = [leaves](Client& client) {
        if (client.protocol->unanswered() > 0) return false;
        if (leaves) client.transport.finish();
        return true;
    };
    return run_until(is_answered, patience, all);
}

void SteppedClients::reset() {
    clients_.clear();
}

void SteppedClients::leave(std::size_t last_bytes) {
    for (const auto& client : clients_) {
        flush(*client, last_bytes);
        if (client->transport.is_open()) client->transport.finish();
    }
    clients_.clear();
}

bool SteppedClients::run_until(const std::function<bool(Client&)>& is_done, Duration patience,
                               std::size_t most_sent) {
    constexpr Duration longest_sleep = 20ms;  // Before it looks for a cancellation.
    const auto end = Clock::now() + std::max(workload_->timeout, patience);
    std::vector<Client*> waiting;
    std::vector<pollfd> wanted;
    for (auto moved_at = Clock::now(); !workload_->cancelled();) {
        waiting.clear();
        wanted.clear();
        for (const auto& client : clients_) {
            if (!client->transport.is_open()) continue;
            if (flush(*client, most_sent)) moved_at = Clock::now();
            if (is_done(*client)) continue;
            const bool writes = client->transport.has_backlog() || (most_sent > 0 && client->has_output() &&
                                                                    !client->transport.is_in_handshake());
            waiting.push_back(client.get());
            wanted.push_back(
                {client->transport.descriptor(), static_cast<short>(POLLIN | (writes ? POLLOUT : 0))});
        }
        if (waiting.empty()) return true;
        const Duration left = std::min(moved_at + patience, end) - Clock::now();
        const timespec sleep = to_timespec(std::clamp<Duration>(left, 0s, longest_sleep));
        if ((::ppoll(wanted.data(), wanted.size(), &sleep, nullptr) == 0 && left <= 0s) || Clock::now() > end)
            return false;
        for (std::size_t i = 0; i < waiting.size(); ++i) {
            if ((wanted[i].revents & ~POLLOUT) != 0 && receive(*waiting[i])) moved_at = Clock::now();
        }
    }
    return false;
}

bool SteppedClients::flush(Client& client, std::size_t most) {
    if (!client.transport.is_open()) return false;
    const std::string_view output = client.protocol->output().substr(0, most);
    if (output.empty() && !client.transport.has_backlog()) return false;
    const std::size_t sent = client.transport.send(output);
    client.protocol->mark_sent(sent);
    return sent > 0;
}

/// Reads once. Returns whether anything had arrived.
bool SteppedClients::receive(Client& client) {
    const Transport::Input input = client.transport.receive(buffer_);
    Protocol& protocol = *client.protocol;
    tally_.bytes += input.bytes.size();
    client.has_heard = client.has_heard || !input.bytes.empty();
    for (std::string_view rest = input.bytes;
         client.transport.is_open() && (!rest.empty() || protocol.has_more());) {
        Received received = protocol.read(rest);
        account_for(received, client);
    }
    if (!client.transport.is_open() || (!input.has_ended && !protocol.is_over())) return !input.was_empty;
    if (protocol.unanswered() > 0) {
        Received received = protocol.read_end();
        account_for(received, client);
    }
    if (client.transport.is_open() && protocol.unanswered() > 0)
        give_up(client, {Fault::Kind::closed, "closed a connection without a reply"});
    client.transport.close();
    return true;
}

void SteppedClients::account_for(Received& received, Client& client) {
    if (received.fault) return give_up(client, std::move(*received.fault));
    if (received.reply == nullptr) return;
    Reply& reply = *received.reply;
    const Call& call = received.call;
    // A stream that we cut short cannot be decoded.
    auto fault = workload_->scenario.events > 0 ? std::nullopt : decoder_.decode(reply);
    if (!fault) fault = check_reply(reply, workload_->scenario.routes[call.route].expectation);
    if (!fault && call.route >= workload_->scenario.mix_size()) {
        fault = client.users[call.lane].learn(call.route, reply);
        login_sequence_ = call.sequence;
    }
    if (fault) return give_up(client, std::move(*fault));
    ++tally_.requests;
    if (!reply.keep_alive) client.transport.close();  // It has said that it answers no more.
}

void SteppedClients::give_up(Client& client, Fault fault) {
    if (!tally_.fault) tally_.fault = std::move(fault);
    client.transport.close();
}

}  // namespace layerbench::loadgen
