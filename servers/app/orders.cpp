#include "servers/app/orders.hpp"

#include <boost/json/parse.hpp>
#include <limits>
#include <variant>

#include "servers/app/replies.hpp"
#include "servers/app/router.hpp"

namespace layerbench::servers::app {
namespace {

namespace json = boost::json;

bool is_between(const json::value& value, std::int64_t low, std::int64_t high) {
    return value.is_int64() && value.get_int64() >= low && value.get_int64() <= high;
}

/// The order, or what is wrong with it.
std::variant<Order, std::string_view> parse_order(std::string_view body) {
    ErrorCode error;
    const json::value document = json::parse(body, error);
    if (error || !document.is_object()) return "the body must be a JSON object";
    Order order;
    for (const auto& field : document.get_object()) {
        const json::value& value = field.value();
        if (field.key() == "item") {
            if (!is_between(value, 1, std::numeric_limits<std::int64_t>::max())) {
                return "item must be a positive whole number";
            }
            order.item = value.get_int64();
        } else if (field.key() == "quantity") {
            if (!is_between(value, 1, 1000)) return "quantity must be a whole number from 1 to 1000";
            order.quantity = value.get_int64();
        } else if (field.key() == "note") {
            if (!value.is_string() || value.get_string().size() > 256) {
                return "note must be a string of at most 256 bytes";
            }
            order.note.assign(value.get_string().data(), value.get_string().size());
        } else {
            return "an order has only item, quantity and note";
        }
    }
    if (order.item == 0) return "item is required";
    return order;
}

Reply reply_order(Exchange& exchange, http::status status, std::uint64_t id, const Order& order) {
    return reply_json(exchange, status,
                      {{"id", id}, {"item", order.item}, {"quantity", order.quantity}, {"note", order.note}});
}

}  // namespace

Reply create_order(OrderStore& store, Exchange& exchange) {
    const auto parsed = parse_order(exchange.request.body());
    if (const auto* fault = std::get_if<std::string_view>(&parsed)) {
        return reply_error(exchange, http::status::bad_request, *fault);
    }
    const auto& order = std::get<Order>(parsed);
    const std::uint64_t id = store.add(order);
    exchange.response.set(http::field::location, "/orders/" + std::to_string(id));
    return reply_order(exchange, http::status::created, id, order);
}

Reply fetch_order(const OrderStore& store, Exchange& exchange) {
    const auto id = whole_number(exchange.context.parameters[0]);
    if (!id) return reply_error(exchange, http::status::bad_request, "an order's id is a whole number");
    const auto order = store.find(*id);
    if (!order) return reply_error(exchange, http::status::not_found, "no such order");
    return reply_order(exchange, http::status::ok, *id, *order);
}

}  // namespace layerbench::servers::app
