#pragma once

#include <memory>
#include <vector>

#include "loadgen/protocol.hpp"
#include "loadgen/schedule.hpp"
#include "loadgen/tally.hpp"
#include "loadgen/transport.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

/// One thread's share of a generator. It moves bytes between each connection's protocol and its
/// transport, as the schedule says, in an edge-triggered epoll loop that costs one send and one
/// receive per request.
class Worker {
public:
    Worker(const Endpoint& endpoint, const Workload& workload, unsigned connections);

    Tally run(Burst burst);

    /// As of the last burst.
    [[nodiscard]] unsigned open_connections() const;

private:
    struct Connection {
        std::unique_ptr<Protocol> protocol;
        Transport transport;
        bool answered = false;            ///< Since its transport was opened.
        bool served = false;              ///< In this burst, before sending stopped.
        unsigned requests = 0;            ///< Since its transport was opened.
        Clock::time_point waiting_since;  ///< What the timeout is measured from.
        std::vector<Arrival> arrivals;    ///< Of the reply that is being recorded.
    };

    void send_due();
    void flush(Connection& connection);
    bool wait(Duration patience);
    void receive(Connection& connection, bool peer_closed);
    bool consume(Connection& connection, std::string_view input);
    void account_for(Received& received, Connection& connection);
    void reconnect(Connection& connection);
    [[nodiscard]] unsigned room_on(const Connection& connection) const;
    void look_for_stalls(Clock::time_point now);
    void look_for_starvation(Clock::time_point now);
    void count_unanswered(const Connection& connection);
    void fail(Fault fault);
    void give_up_reply(Fault fault, const Connection& connection);

    const Endpoint& endpoint_;
    const Workload& workload_;
    Descriptor epoll_;
    std::vector<Connection> connections_;
    std::vector<char> buffer_;

    // The burst in progress.
    Schedule schedule_;
    bool in_volleys_ = false;
    Tally tally_;
    std::vector<Connection*> idle_;
    Clock::time_point last_reply_at_;
    std::uint64_t next_sample_ = 0;  ///< A reply is sampled after this many. Zero for none.
};

}  // namespace layerbench::loadgen
