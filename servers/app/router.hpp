#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "servers/service.hpp"

namespace layerbench::servers::app {

/// Chooses a handler by method and path. Read-only once the reactors run.
class Router {
public:
    using Handler = std::function<Reply(Exchange&, Responder&)>;

    /// In `pattern`, `{name}` stands for one path segment. A GET route answers HEAD too.
    void add(http::verb method, std::string pattern, Handler handler);

    /// Calls the matching handler, or answers 404, or 405 with the methods that are allowed.
    Reply dispatch(Exchange& exchange, Responder& responder) const;

private:
    struct Route {
        http::verb method;
        std::string pattern;
        Handler handler;
        bool has_parameters;

        bool fits(std::string_view path, RequestContext& context) const;
    };

    Reply refuse(std::string_view path, Exchange& exchange) const;

    std::vector<Route> routes_;
};

/// A path parameter as a number, if it is nothing but digits.
std::optional<std::uint64_t> whole_number(std::string_view parameter);

}  // namespace layerbench::servers::app
