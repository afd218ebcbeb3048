#pragma once

#include <boost/circular_buffer.hpp>
#include <memory>
#include <vector>

#include "loadgen/content.hpp"
#include "loadgen/protocol.hpp"
#include "loadgen/schedule.hpp"
#include "loadgen/tally.hpp"
#include "loadgen/transport.hpp"
#include "loadgen/user.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

/// One thread's share of a generator. It moves bytes between each connection's protocol and its
/// transport, as the schedule says, in an edge-triggered epoll loop that costs one send and one
/// receive per request.
class Worker {
public:
    /// It carries part `index` of the workload's connections, split into `parts`.
    Worker(const Endpoint& endpoint, const Workload& workload, unsigned parts = 1, unsigned index = 0);

    /// Takes each connection through the scenario's login, if it has one.
    Tally log_in();

    Tally run(const Burst& burst);

    /// Opens the connections that are not open yet, one after another.
    void open();

    /// Closes the connections. Their users stay logged in.
    void hang_up();

    /// As of the last burst.
    [[nodiscard]] unsigned open_connections() const;

private:
    struct Connection;

    /// Makes one visit at a time. A connection has a lane for each of its streams.
    struct Lane {
        Connection* connection;
        unsigned number;
        std::optional<Call> next_step;  ///< Of the visit that it is in the middle of.
        unsigned unanswered = 0;
    };

    struct Connection {
        std::vector<User> users;  ///< For each lane. They are one person, but each captures for itself.
        std::vector<Lane> lanes;
        std::vector<Lane*> parked;  ///< Until it is opened again, having had all that it may carry.
        std::unique_ptr<Protocol> protocol;
        Transport transport;
        bool answered = false;            ///< Since its transport was opened.
        bool served = false;              ///< In this burst, before sending stopped.
        unsigned requests = 0;            ///< Since its transport was opened.
        Clock::time_point waiting_since;  ///< What the timeout is measured from.
        Clock::time_point handshake_end;  ///< Kept only for a recorded reply, whose times leave it out.
        std::vector<Arrival> arrivals;    ///< Of the reply that is being recorded.
    };

    /// Samples thin out as a burst goes on, so that they cost next to nothing.
    struct Sampling {
        std::uint64_t sent = 0;
        std::uint64_t next = 0;        ///< This visit's replies are kept. Zero for none.
        std::uint64_t body_bytes = 0;  ///< Of the latest reply.
    };

    void begin(Burst burst);
    void count_unsent(Clock::time_point now);
    void make_idle(Lane& lane);
    void send_due();
    bool fill(Lane& lane);
    std::optional<Clock::time_point> take_due(Clock::time_point now);
    Call next_visit();
    void request(Lane& lane, Call call, Clock::time_point due);
    bool wait(Duration patience);
    [[nodiscard]] unsigned room_on(const Connection& connection) const;

    // What happens on one connection is in worker_connections.cpp.
    void open(Connection& connection);
    void flush(Connection& connection);
    void receive(Connection& connection, bool peer_closed);
    bool consume(Connection& connection, std::string_view input);
    void account_for(Received& received, Connection& connection);
    void count(const Received& received, bool failed, Clock::time_point now);
    void carry_on_visit(const Received& received, Connection& connection);
    void count_end(const Connection& connection);
    void end(Connection& connection);
    void finish(Connection& connection);
    void reconnect(Connection& connection);
    void look_for_stalls(Clock::time_point now);
    void look_for_starvation(Clock::time_point now);
    void count_unanswered(const Connection& connection);
    void fail(Fault fault);
    void fail(Fault fault, const Connection& connection, const Call& call);
    void give_up_reply(Fault fault, const Connection& connection);

    const Endpoint& endpoint_;
    const Workload& workload_;
    Descriptor epoll_;
    std::optional<TlsClient> tls_;
    std::vector<Connection> connections_;
    std::size_t lanes_ = 0;
    std::vector<char> buffer_;
    Order order_;
    Decoder decoder_;
    bool expects_failures_;

    // The burst in progress.
    Schedule schedule_;
    Burst burst_;
    std::size_t most_busy_ = 0;  ///< How many lanes may wait for a reply at a time.
    Tally tally_;
    Absences absences_;
    boost::circular_buffer<Lane*>
        idle_;  ///< The last is the next to send. Those with a next step are at that end.
    std::size_t idle_in_visits_ = 0;
    Clock::time_point started_at_;
    Duration waited_{0};  ///< For all replies of the burst together.
    Clock::time_point last_reply_at_;
    std::vector<Sampling> sampling_;  ///< For each route.
};

}  // namespace layerbench::loadgen
