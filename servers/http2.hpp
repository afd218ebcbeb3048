#pragma once

#include <nghttp2/nghttp2.h>

#include <vector>

#include "servers/service.hpp"
#include "servers/tls.hpp"

namespace layerbench::servers {

/// It points into texts that must last until its stream is closed.
struct Http2Reply {
    std::vector<nghttp2_nv> headers;  ///< The first is the status.
    std::vector<nghttp2_nv> trailers;
    std::string_view body;

    /// Leaves out what HTTP/2 forbids, and makes trailers of gRPC's status.
    void add(std::string_view name, std::string_view value);
};

/// One request on one stream, as a service sees it.
class Http2Call {
public:
    virtual ~Http2Call() = default;

    virtual void on_header(std::string_view name, std::string_view value) = 0;
    virtual void on_body(std::string_view part) = 0;

    /// The request is whole. It calls `answer` once, now or later.
    virtual void on_end() = 0;

protected:
    /// Does nothing once the client has given the stream up.
    void answer(const Http2Reply& reply, bool with_body = true);

private:
    friend class Http2Session;

    class Http2Session* session_ = nullptr;
    std::int32_t id_ = 0;
    std::size_t place_ = 0;  ///< Among its session's open calls.
    const Http2Reply* reply_ = nullptr;
    std::string_view unsent_;
};

/// Makes a call for each new stream. It is called from every reactor thread at once.
using Http2Service = std::function<std::shared_ptr<Http2Call>(const Executor&)>;

/// The connection loop of both `nghttp2` and `app`. In clear, a client must start with HTTP/2.
AcceptHandler serve_http2(Http2Service service, const Doorway& doorway);

/// Gives each request to a service that is written for Beast's messages.
Http2Service over_http2(std::shared_ptr<Service> service, RequestLimits limits);

}  // namespace layerbench::servers
