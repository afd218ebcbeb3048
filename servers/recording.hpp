#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/route_tag.hpp"
#include "servers/messages.hpp"

namespace layerbench::servers {

/// The reply that the controls give to a route's requests.
struct Recording {
    struct Header {
        http::field known;  ///< `unknown` for a header that Beast has no constant for.
        std::string name;
        std::string value;
    };

    unsigned status = 200;
    std::string reason;  ///< Empty when it is the usual one for the status.
    std::vector<Header> headers;
    std::string body;
    bool is_binary = false;  ///< As a WebSocket message.

    std::string bytes;           ///< The whole reply as Beast serializes it.
    std::size_t head_bytes = 0;  ///< How much of `bytes` comes before the body.
};

/// A recording for each route.
class Recordings {
public:
    /// Reads raw HTTP replies; with no paths, gives a plain "Hello, World!". The controls always keep
    /// connections open, so a reply that closes is changed into one that does not.
    explicit Recordings(const std::vector<std::string>& paths);

    [[nodiscard]] const Recording& of_route(unsigned route) const {
        return all_[route < all_.size() ? route : 0];
    }

    /// For a path or a message that starts with a tag.
    [[nodiscard]] const Recording& for_tag(std::string_view text) const {
        return all_.size() == 1 ? all_.front() : of_route(RouteTag::read(text).value_or(RouteTag{}).route);
    }

    [[nodiscard]] const Recording& for_request(const Request& request) const {
        return for_tag(request.target());
    }

    [[nodiscard]] const std::vector<Recording>& all() const { return all_; }

private:
    std::vector<Recording> all_;
};

/// Fills a fresh response the way a handler would: field by field, then the body.
inline void build_response(const Recording& recording, Response& response) {
    response.result(recording.status);
    if (!recording.reason.empty()) response.reason(recording.reason);
    for (const auto& header : recording.headers) response.insert(header.known, header.name, header.value);
    response.body() = recording.body;
}

/// The length of the request that `bytes` starts with: nothing while it is incomplete, zero when
/// it is malformed or too large.
std::optional<std::size_t> first_request_length(std::string_view bytes);

}  // namespace layerbench::servers
