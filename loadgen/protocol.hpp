#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "loadgen/link.hpp"
#include "loadgen/order.hpp"

namespace layerbench::loadgen {

/// Some of a reply, as it came off the socket.
struct Arrival {
    Duration after{0};  ///< Since the request was sent.
    std::size_t bytes = 0;
};

/// A whole reply, for looking at later.
struct Fetched {
    Reply reply;      ///< With its headers and body.
    std::string raw;  ///< As it arrived, less any 1xx replies. Other protocols give it as HTTP/1.1 would.
    std::vector<Arrival> arrivals;  ///< With any 1xx replies.
    unsigned route = 0;
    std::string request;  ///< The method and path that it answers.
    std::optional<TlsTerms> tls;
    std::optional<unsigned> stream_limit;  ///< For one connection, where the server announced one.
};

/// What some input amounted to: a reply, a fault, or neither yet.
struct Received {
    Reply* reply = nullptr;  ///< Valid until the protocol is next called.
    std::string_view raw;    ///< The reply's bytes, if the workload records replies.
    Call call;               ///< What it answers.
    std::optional<Fault> fault;
    std::size_t progress = 0;  ///< By how many bytes a recorded reply grew.
};

/// One connection's requests and replies, as bytes. It owns no socket and reads no clock.
class Protocol {
public:
    virtual ~Protocol() = default;

    /// Adds a request to the output.
    virtual void request(const Call& call) = 0;
    [[nodiscard]] virtual unsigned unanswered() const = 0;
    /// Those of them that the server has been given, and has not declined.
    [[nodiscard]] virtual unsigned in_flight() const { return unanswered(); }

    /// How many requests the server has turned away since the last call. They are sent again.
    virtual unsigned take_refusals() { return 0; }

    /// The request that a fault was about, or else the one that has waited longest. There must be one.
    [[nodiscard]] virtual const Call& oldest() const = 0;

    /// The bytes that wait to be sent.
    [[nodiscard]] virtual std::string_view output() = 0;
    virtual void mark_sent(std::size_t bytes) = 0;

    /// Consumes from the front of `input`, up to the end of one reply.
    virtual Received read(std::string_view& input) = 0;

    /// Whether `read` has more to give without further input.
    [[nodiscard]] virtual bool has_more() const { return false; }

    /// Whether the server has said, in the protocol's own way, that this connection is at its end.
    [[nodiscard]] virtual bool is_over() const { return false; }

    /// Adds to the output what a client says before it closes.
    virtual void say_goodbye() {}

    [[nodiscard]] virtual std::optional<unsigned> stream_limit() const { return std::nullopt; }

    /// How many events the unfinished reply has had, if the workload records replies.
    [[nodiscard]] virtual std::uint64_t events_so_far() const = 0;

    /// The server has closed the connection, which may end a reply or cut one short.
    virtual Received read_end() = 0;

    /// Starts afresh for a new connection, with the unanswered requests in the output again.
    virtual void restart() = 0;
};

}  // namespace layerbench::loadgen
