#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "loadgen/order.hpp"

namespace layerbench::loadgen {

/// Some of a reply, as it came off the socket.
struct Arrival {
    Duration after{0};  ///< Since the request was sent.
    std::size_t bytes = 0;
};

/// A whole reply, for looking at later.
struct Fetched {
    Reply reply;                    ///< With its headers and body.
    std::string raw;                ///< As it arrived, less any 1xx replies.
    std::vector<Arrival> arrivals;  ///< With any 1xx replies.
    unsigned route = 0;
    std::string request;  ///< The method and path that it answers.
};

/// What some input amounted to: a reply, a fault, or neither yet.
struct Received {
    const Reply* reply = nullptr;  ///< Valid until the protocol is next called.
    std::string_view raw;          ///< The reply's bytes, if the workload records replies.
    Call call;                     ///< What it answers.
    std::optional<Fault> fault;
};

/// One connection's requests and replies, as bytes. It owns no socket and reads no clock. Once its
/// buffers have grown to fit, it allocates nothing.
class Protocol {
public:
    virtual ~Protocol() = default;

    /// Adds a request to the output.
    virtual void request(const Call& call) = 0;
    [[nodiscard]] virtual unsigned unanswered() const = 0;
    /// The request that has waited longest. There must be one.
    [[nodiscard]] virtual const Call& oldest() const = 0;

    /// The bytes that wait to be sent.
    [[nodiscard]] virtual std::string_view output() const = 0;
    virtual void mark_sent(std::size_t bytes) = 0;

    /// Consumes from the front of `input`, up to the end of one reply.
    virtual Received read(std::string_view& input) = 0;

    /// How many events the unfinished reply has had, if the workload records replies.
    [[nodiscard]] virtual std::uint64_t events_so_far() const = 0;

    /// The server has closed the connection, which may end a reply or cut one short.
    virtual Received read_end() = 0;

    /// Starts afresh for a new connection, with the unanswered requests in the output again.
    virtual void restart() = 0;
};

}  // namespace layerbench::loadgen
