#include "servers/app/middleware.hpp"

#include <algorithm>
#include "servers/app/replies.hpp"

namespace layerbench::servers::app {

Flow name_server(Exchange& exchange) {
    exchange.response.insert(http::field::server, "Server", "layerbench");
    return Flow::proceed;
}

// These walk the headers: Beast's own lookup compares names letter by letter, even for a known field.
Flow return_request_id(Exchange& exchange) {
    const auto id = std::find_if(exchange.request.begin(), exchange.request.end(), [](const auto& field) {
        return field.name() == http::field::unknown &&
               boost::beast::iequals(field.name_string(), "X-Request-Id");
    });
    if (id != exchange.request.end() && !id->value().empty())
        exchange.response.insert("X-Request-Id", id->value());
    return Flow::proceed;
}

Flow require_host(Exchange& exchange) {
    const Request& request = exchange.request;
    const auto is_host = [](const auto& field) { return field.name() == http::field::host; };
    if (request.version() < 11 || std::any_of(request.begin(), request.end(), is_host)) return Flow::proceed;
    reply_error(exchange, http::status::bad_request, "the Host header is missing");
    return Flow::answered;
}

}  // namespace layerbench::servers::app
