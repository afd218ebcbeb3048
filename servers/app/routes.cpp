#include "servers/app/routes.hpp"

#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "servers/app/observer.hpp"
#include "servers/app/replies.hpp"
#include "servers/app/router.hpp"

namespace layerbench::servers::app {
namespace {

constexpr std::uint64_t max_reply_bytes = std::uint64_t{16} << 20;

std::optional<std::chrono::milliseconds> asked_delay(const Exchange& exchange) {
    const auto ms = whole_number(exchange.context.parameters[0]);
    if (!ms || *ms > 10'000) return std::nullopt;
    return std::chrono::milliseconds{*ms};
}

Reply refuse_delay(Exchange& exchange) {
    return reply_error(exchange, http::status::bad_request, "the delay must be from 0 to 10000 ms");
}

}  // namespace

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

Reply upload(Exchange& exchange, Responder& /*responder*/) {
    return reply_text(exchange, std::to_string(exchange.request.body().size()) + " bytes");
}

Reply echo(Exchange& exchange, Responder& /*responder*/) {
    return reply_text(exchange, std::move(exchange.request.body()), "application/octet-stream");
}

Reply delay(Exchange& exchange, Responder& responder) {
    const auto time = asked_delay(exchange);
    if (!time) return refuse_delay(exchange);
    auto timer = std::make_shared<boost::asio::steady_timer>(responder.executor(), *time);
    timer->async_wait([timer, &exchange, connection = responder.shared_from_this()](ErrorCode) {
        plaintext(exchange, *connection);
        conclude_and_send(exchange, *connection);
    });
    return Reply::deferred;
}

Reply stall(Exchange& exchange, Responder& responder) {
    const auto time = asked_delay(exchange);
    if (!time) return refuse_delay(exchange);
    std::this_thread::sleep_for(*time);
    return plaintext(exchange, responder);
}

Reply hold(probe::Mutex& lock, Exchange& exchange, Responder& responder) {
    const std::scoped_lock held{lock};
    return stall(exchange, responder);
}

}  // namespace layerbench::servers::app
