#pragma once

#include <array>
#include <memory>
#include <string_view>

#include <optional>
#include "probe/context.hpp"
#include "probe/tracker/emitter.hpp"
#include "servers/messages.hpp"
#include "servers/socket.hpp"

namespace layerbench::servers {

/// What a service learns about one request while it handles it.
struct RequestContext {
    /// The values of the route's `{parameters}`, in order. They point into the request's target.
    std::array<std::string_view, 4> parameters;
    std::optional<probe::Context> probe;
    std::optional<probe::Operation> operation;
};

/// One request and its reply. Made afresh for each request, and alive until the reply is written.
struct Exchange {
    explicit Exchange(Request incoming) : request{std::move(incoming)} {}

    Request request;
    Response response;
    RequestContext context;
};

/// The connection, as a service that defers its reply sees it.
class Responder : public std::enable_shared_from_this<Responder> {
public:
    virtual ~Responder() = default;

    /// The reactor to wait on.
    virtual Executor executor() = 0;

    /// Writes the exchange's response.
    virtual void send() = 0;
};

enum class Reply {
    ready,     ///< The response is filled in.
    deferred,  ///< The service holds `shared_from_this()` of the responder, and will call `send` once.
};

/// Something that a service keeps for as long as a connection is open.
class Attachment {
public:
    virtual ~Attachment() = default;
};

/// A WebSocket message.
struct Message {
    std::string_view bytes;
    bool is_text = true;
};

/// Turns requests into responses. One service is called from every reactor thread at once.
class Service {
public:
    virtual ~Service() = default;

    virtual Reply handle(Exchange& exchange, Responder& responder) = 0;

    /// Whether this request may turn its connection into a WebSocket.
    [[nodiscard]] virtual bool takes_websocket(const Request& /*upgrade*/) const { return false; }

    /// The reply may point into the message.
    virtual Message answer(Message message) { return message; }

    /// Called on each reactor's thread, before it runs.
    virtual void on_reactor(const Executor& /*executor*/, unsigned /*index*/) {}
    virtual std::unique_ptr<Attachment> on_connection() { return nullptr; }
};

}  // namespace layerbench::servers
