#include "servers/app/app.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/json/object.hpp>
#include <iostream>

#include "servers/app/middleware.hpp"
#include "servers/app/orders.hpp"
#include "servers/app/replies.hpp"
#include "servers/app/router.hpp"

namespace layerbench::servers::app {
namespace {

constexpr std::uint64_t max_reply_bytes = std::uint64_t{16} << 20;
constexpr std::uint64_t max_delay_ms = 10'000;

Reply plaintext(Exchange& exchange, Responder& /*responder*/) {
    return reply_text(exchange, "Hello, World!");
}

Reply json_greeting(Exchange& exchange, Responder& /*responder*/) {
    return reply_json(exchange, http::status::ok, {{"message", "Hello, World!"}});
}

Reply bytes(Exchange& exchange, Responder& /*responder*/) {
    const auto count = whole_number(exchange.context.parameters[0]);
    if (!count || *count > max_reply_bytes) {
        return reply_error(exchange, http::status::bad_request, "count must be from 0 to 16777216");
    }
    return reply_text(exchange, std::string(*count, 'x'));
}

Reply delay(Exchange& exchange, Responder& responder) {
    const auto ms = whole_number(exchange.context.parameters[0]);
    if (!ms || *ms > max_delay_ms) {
        return reply_error(exchange, http::status::bad_request, "the delay must be from 0 to 10000 ms");
    }
    auto timer =
        std::make_shared<boost::asio::steady_timer>(responder.executor(), std::chrono::milliseconds{*ms});
    timer->async_wait([timer, &exchange, connection = responder.shared_from_this()](ErrorCode) {
        reply_text(exchange, "Hello, World!");
        connection->send();
    });
    return Reply::deferred;
}

class App final : public Service {
public:
    explicit App(std::size_t max_orders) : orders_{max_orders} {
        router_.add(http::verb::get, "/", plaintext);
        router_.add(http::verb::get, "/plaintext", plaintext);
        router_.add(http::verb::get, "/json", json_greeting);
        router_.add(http::verb::get, "/bytes/{count}", bytes);
        router_.add(http::verb::get, "/delay/{ms}", delay);
        router_.add(http::verb::post, "/orders",
                    [this](Exchange& exchange, Responder&) { return create_order(orders_, exchange); });
        router_.add(http::verb::get, "/orders/{id}",
                    [this](Exchange& exchange, Responder&) { return fetch_order(orders_, exchange); });
    }

    Reply handle(Exchange& exchange, Responder& responder) override {
        try {
            for (const Middleware step : middleware_) {
                if (step(exchange) == Flow::answered) return Reply::ready;
            }
            return router_.dispatch(exchange, responder);
        } catch (const std::exception& error) {
            std::cerr << "layerbench-server: a handler failed: " << error.what() << '\n';
            return reply_error(exchange, http::status::internal_server_error, "internal error");
        }
    }

private:
    OrderStore orders_;
    Router router_;
    std::array<Middleware, 3> middleware_{name_server, return_request_id, require_host};
};

}  // namespace

std::shared_ptr<Service> make_app(std::size_t max_orders) {
    return std::make_shared<App>(max_orders);
}

}  // namespace layerbench::servers::app
