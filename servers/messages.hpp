#pragma once

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cstdint>

namespace layerbench::servers {

namespace http = boost::beast::http;

using Request = http::request<http::string_body>;
using Response = http::response<http::string_body>;

struct RequestLimits {
    std::uint32_t header_bytes;
    std::uint64_t body_bytes;
};

/// Room for any request that a profile can describe.
inline constexpr RequestLimits control_limits{65'000, std::uint64_t{64} << 20};

/// Makes a finished response fit its request: no body for HEAD, and the same wish to close.
inline void fit_to_request(Response& response, const Request& request) {
    if (request.method() == http::verb::head) {
        if (response.chunked()) response.chunked(false);
        response.body().clear();
    }
    response.version(request.version());
    if (!request.keep_alive()) {
        response.keep_alive(false);
    } else if (request.version() < 11) {
        response.keep_alive(true);
    }
}

}  // namespace layerbench::servers
