#include "servers/app/router.hpp"

#include <charconv>

#include "servers/app/replies.hpp"

namespace layerbench::servers::app {
namespace {

bool matches(std::string_view pattern, std::string_view path, RequestContext& context) {
    for (std::size_t parameter = 0;; ++parameter) {
        const std::size_t brace = pattern.find('{');
        if (brace == std::string_view::npos) return pattern == path;
        if (!path.starts_with(pattern.substr(0, brace))) return false;
        path.remove_prefix(brace);
        const std::string_view value = path.substr(0, path.find('/'));
        if (value.empty()) return false;
        context.parameters.at(parameter) = value;
        path.remove_prefix(value.size());
        pattern.remove_prefix(pattern.find('}') + 1);
    }
}

}  // namespace

inline bool Router::Route::fits(std::string_view path, RequestContext& context) const {
    return has_parameters ? matches(pattern, path, context) : pattern == path;
}

void Router::add(http::verb method, std::string pattern, Handler handler) {
    const bool has_parameters = pattern.find('{') != std::string::npos;
    routes_.push_back({method, std::move(pattern), std::move(handler), has_parameters});
}

Reply Router::dispatch(Exchange& exchange, Responder& responder) const {
    const std::string_view target = exchange.request.target();
    const std::string_view path = target.substr(0, target.find('?'));
    const http::verb asked = exchange.request.method();
    const http::verb method = asked == http::verb::head ? http::verb::get : asked;
    for (const Route& route : routes_) {
        if (route.method == method && route.fits(path, exchange.context))
            return route.handler(exchange, responder);
    }
    return refuse(path, exchange);
}

Reply Router::refuse(std::string_view path, Exchange& exchange) const {
    std::string allowed;
    for (const Route& route : routes_) {
        if (!route.fits(path, exchange.context)) continue;
        if (!allowed.empty()) allowed += ", ";
        allowed += route.method == http::verb::get ? "GET, HEAD" : http::to_string(route.method);
    }
    if (allowed.empty()) return reply_error(exchange, http::status::not_found, "no such route");
    exchange.response.set(http::field::allow, allowed);
    return reply_error(exchange, http::status::method_not_allowed, "method not allowed");
}

std::optional<std::uint64_t> whole_number(std::string_view parameter) {
    std::uint64_t number = 0;
    const char* end = parameter.data() + parameter.size();
    const auto [stop, error] = std::from_chars(parameter.data(), end, number);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return number;
}

}  // namespace layerbench::servers::app
