#include "servers/app/app.hpp"

#include <boost/asio/steady_timer.hpp>
#include <iostream>

#include "probe/export/prometheus.hpp"
#include "servers/app/faults.hpp"
#include "servers/app/middleware.hpp"
#include "servers/app/observer.hpp"
#include "servers/app/orders.hpp"
#include "servers/app/replies.hpp"
#include "servers/app/router.hpp"
#include "servers/app/routes.hpp"
#include "servers/app/upstream.hpp"

namespace layerbench::servers::app {
namespace {

class App final : public Service {
public:
    explicit App(const Settings& settings)
        : observer_{settings.observer},
          faults_{settings.faults},
          orders_{settings.max_orders, observer_.emitter("orders")},
          upstream_{settings.upstream, observer_.emitter("cache")},
          held_{observer_.emitter("hold")} {
        router_.add(http::verb::get, "/", plaintext);
        router_.add(http::verb::get, "/plaintext", plaintext);
        router_.add(http::verb::get, "/json", json_greeting);
        router_.add(http::verb::get, "/bytes/{count}", bytes);
        router_.add(http::verb::get, "/delay/{ms}", delay);
        router_.add(http::verb::post, "/orders",
                    [this](Exchange& exchange, Responder&) { return create_order(orders_, exchange); });
        router_.add(http::verb::get, "/orders/{id}",
                    [this](Exchange& exchange, Responder&) { return fetch_order(orders_, exchange); });
        router_.add(http::verb::post, "/upload", upload);
        router_.add(http::verb::post, "/layerbench.Echo/Say", echo);
        router_.add(http::verb::get, "/metrics", [this](Exchange& exchange, Responder&) {
            return reply_text(exchange, observer_.prometheus_text(), probe::prometheus_content_type);
        });
        if (settings.upstream.port != 0)
            router_.add(http::verb::get, "/upstream", std::bind_front(&Upstream::relay, &upstream_));
        if (!settings.test_routes) return;
        router_.add(http::verb::get, "/stall/{ms}", stall);
        router_.add(http::verb::get, "/hold/{ms}", std::bind_front(hold, std::ref(held_)));
    }

    void on_reactor(const Executor& executor, unsigned index) override {
        observer_.watch_reactor(executor, index);
    }
    std::unique_ptr<Attachment> on_connection() override { return observer_.count_connection(); }

    /// It sends each message back.
    [[nodiscard]] bool takes_websocket(const Request& upgrade) const override {
        const std::string_view path = upgrade.target().substr(0, upgrade.target().find('?'));
        return (path == "/" || path == "/echo") &&
               boost::beast::iequals(upgrade[http::field::upgrade], "websocket");
    }

    Reply handle(Exchange& exchange, Responder& responder) override {
        probe::Context& context = observer_.begin(exchange);
        const Faults::Lot lot =
            faults_.any() && exchange.request.target() != "/metrics" ? faults_.draw() : Faults::Lot{};
        if (!lot.delay) return respond(exchange, responder, lot.error);

        context.inc("injected_delays");
        auto timer = std::make_shared<boost::asio::steady_timer>(responder.executor(), faults_.delay());
        timer->async_wait(
            [this, timer, lot, &exchange, connection = responder.shared_from_this()](ErrorCode) {
                if (respond(exchange, *connection, lot.error) == Reply::ready) connection->send();
            });
        return Reply::deferred;
    }

private:
    Reply respond(Exchange& exchange, Responder& responder, bool with_error) {
        const probe::Scope scope{*exchange.context.probe};
        const Reply reply = route(exchange, responder, with_error);
        if (reply == Reply::ready) conclude(exchange);
        return reply;
    }

    Reply route(Exchange& exchange, Responder& responder, bool with_error) {
        try {
            for (const Middleware step : middleware_) {
                if (step(exchange) == Flow::answered) return Reply::ready;
            }
            if (!with_error) return router_.dispatch(exchange, responder);
            probe::current().fail("injected", "by --error-rate");
            return reply_error(exchange, http::status::internal_server_error, "injected error");
        } catch (const std::exception& error) {
            std::cerr << "layerbench-server: a handler failed: " << error.what() << '\n';
            for (const auto stale : {http::field::content_type, http::field::content_length})
                exchange.response.erase(stale);
            probe::current().fail(error);
            return reply_error(exchange, http::status::internal_server_error, "internal error");
        }
    }

    Observer observer_;
    Faults faults_;
    OrderStore orders_;
    Upstream upstream_;
    probe::Mutex held_;
    Router router_;
    static constexpr std::array<Middleware, 3> middleware_{name_server, return_request_id, require_host};
};

}  // namespace

std::shared_ptr<Service> make_app(const Settings& settings) {
    return std::make_shared<App>(settings);
}

}  // namespace layerbench::servers::app
