#include "servers/app/middleware.hpp"

#include "servers/app/replies.hpp"

namespace layerbench::servers::app {

Flow name_server(Exchange& exchange) {
    exchange.response.set(http::field::server, "layerbench");
    return Flow::proceed;
}

Flow return_request_id(Exchange& exchange) {
    const auto id = exchange.request["X-Request-Id"];
    if (!id.empty()) exchange.response.set("X-Request-Id", id);
    return Flow::proceed;
}

Flow require_host(Exchange& exchange) {
    const Request& request = exchange.request;
    if (request.version() < 11 || request.find(http::field::host) != request.end()) return Flow::proceed;
    reply_error(exchange, http::status::bad_request, "the Host header is missing");
    return Flow::answered;
}

}  // namespace layerbench::servers::app
