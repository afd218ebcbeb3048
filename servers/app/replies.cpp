#include "servers/app/replies.hpp"

#include <boost/json/serialize.hpp>

namespace layerbench::servers::app {
namespace {

Reply reply(Response& response, http::status status, std::string_view type, std::string body) {
    response.result(status);
    response.set(http::field::content_type, type);
    response.content_length(body.size());
    response.body() = std::move(body);
    return Reply::ready;
}

}  // namespace

Reply reply_text(Exchange& exchange, std::string text, std::string_view type) {
    return reply(exchange.response, http::status::ok, type, std::move(text));
}

Reply reply_json(Exchange& exchange, http::status status, const boost::json::object& body) {
    return reply(exchange.response, status, "application/json", boost::json::serialize(body));
}

Reply reply_error(Exchange& exchange, http::status status, std::string_view message) {
    return reply_json(exchange, status, {{"error", message}});
}

}  // namespace layerbench::servers::app
