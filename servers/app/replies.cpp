#include "servers/app/replies.hpp"

#include <array>
#include <boost/json/serialize.hpp>
#include <charconv>

namespace layerbench::servers::app {
namespace {

/// Describes the body that the response already has.
[[gnu::always_inline]] inline Reply reply(Response& response, http::status status, std::string_view type) {
    response.result(status);
    // A response is filled in once, so there is no earlier header for `set` to look for.
    std::array<char, 20> digits{};
    const char* end = std::to_chars(digits.begin(), digits.end(), response.body().size()).ptr;
    response.insert(http::field::content_type, "Content-Type", type);
    response.insert(http::field::content_length, "Content-Length", {digits.data(), end});

    return Reply::ready;
}

}  // namespace

Reply reply_text(Exchange& exchange, std::string&& text, std::string_view type) {
    exchange.response.body() = std::move(text);
    return reply(exchange.response, http::status::ok, type);
}

Reply reply_json(Exchange& exchange, http::status status, const boost::json::object& body) {
    exchange.response.body() = boost::json::serialize(body);
    return reply(exchange.response, status, "application/json");
}

Reply reply_error(Exchange& exchange, http::status status, std::string_view message) {
    return reply_json(exchange, status, {{"error", message}});
}

}  // namespace layerbench::servers::app
