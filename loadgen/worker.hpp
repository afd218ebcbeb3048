#pragma once

#include <string>
#include <vector>

#include "loadgen/endpoint.hpp"
#include "loadgen/tally.hpp"

namespace layerbench::loadgen {

/// One thread's share of a generator: an edge-triggered epoll loop that costs one send and one
/// receive per request.
class Worker {
public:
    Worker(const Endpoint& endpoint, const Workload& workload, unsigned connections);

    Tally run(const Burst& burst);

    [[nodiscard]] std::size_t connections() const { return connections_.size(); }

private:
    struct Connection {
        ReplyParser parser;
        Descriptor socket;
        std::string output;
        std::size_t written = 0;
        unsigned awaited = 0;             ///< Requests sent and not yet answered.
        bool proven = false;              ///< This socket has carried a reply.
        bool served = false;              ///< In this burst, before sending stopped.
        Clock::time_point sent_at;        ///< What latency is measured from.
        Clock::time_point waiting_since;  ///< What the timeout is measured from.
    };

    [[nodiscard]] bool sending(Clock::time_point now) const { return unsent_ > 0 && now < stop_at_; }
    [[nodiscard]] Clock::time_point next_moment() const;
    void send_due();
    void start_batch(Connection& connection, Clock::time_point moment, Clock::time_point now);
    void write_batch(Connection& connection);
    void flush(Connection& connection);
    void wait(Duration patience);
    void receive(Connection& connection, bool peer_closed);
    bool consume(Connection& connection, std::string_view input);
    void on_reply(Connection& connection);
    void on_close(Connection& connection);
    void reconnect(Connection& connection);
    void look_for_stalls(Clock::time_point now);
    void fail(Fault fault);

    const Endpoint& endpoint_;
    const Workload& workload_;
    Descriptor epoll_;
    std::vector<Connection> connections_;
    std::vector<char> buffer_;

    // The burst in progress.
    Burst burst_;
    Tally tally_;
    std::vector<Connection*> idle_;
    std::uint64_t unsent_ = 0;
    Clock::time_point started_at_;
    Clock::time_point stop_at_;
};

}  // namespace layerbench::loadgen
