#include "harness/config/routes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "harness/config/link.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

using Names = std::set<std::string, std::less<>>;

Names captures_in(const std::vector<RouteSpec>& routes) {
    Names names;
    for (const RouteSpec& route : routes) {
        for (const auto& capture : route.captures) names.insert(capture.first);
    }
    return names;
}

std::vector<loadgen::Header> headers_without(std::vector<loadgen::Header> headers, const Names& names) {
    std::erase_if(headers, [&](const loadgen::Header& header) {
        return std::ranges::any_of(pieces_of(header.value), [&](const Piece& piece) {
            return piece.kind == Piece::Kind::name && names.contains(piece.text);
        });
    });
    return headers;
}

RouteSpec with_headers(RouteSpec route, std::vector<loadgen::Header> shared) {
    for (loadgen::Header& own : std::exchange(route.request.headers, std::move(shared)))
        route.request.set_header(std::move(own));
    return route;
}

/// Every `{name}` that a route may use.
std::vector<std::string> known_names(const Traffic& traffic, std::size_t route) {
    const Names captured = traffic.captured_before(route);
    std::vector<std::string> known{captured.begin(), captured.end()};
    for (const auto& [name, variable] : traffic.variables) {
        if (variable.columns.size() <= 1) known.push_back(name);
        for (const std::string& column : variable.columns) known.push_back(name + "." + column);
    }
    known.emplace_back("seq");
    return known;
}

/// Returns a word on the name, or nothing.
std::string check_name(const Traffic& traffic, std::size_t index, std::string_view name, bool is_in_path) {
    const std::vector<std::string> known = known_names(traffic, index);
    if (std::ranges::count(known, name) != 0 || traffic.variable_for(name)) return {};
    const RouteSpec& route = traffic.routes[index];
    const std::string used = fmt::format(
        "{} uses {{{}}}", route.name.empty() ? "the request" : "the request \"" + route.name + "\"", name);
    if (captures_in(traffic.routes).contains(name)) {
        throw UsageError{used +
                         ", which has not been captured by then. Capture it in [[session]], or put this "
                         "request in the then list of the one that captures it."};
    }
    const std::string unknown =
        used + ", which is not in [variables] and is not captured." + suggest(name, known);
    if (traffic.variables.contains(name.substr(0, name.find('.'))))
        throw UsageError{used + ", which names no column of that variable." + suggest(name, known)};
    if (is_in_path && (!traffic.is_plain() || route.request.path.starts_with('{')))
        throw UsageError{unknown + " To send the braces themselves, write %7B and %7D."};
    // A body may have braces of its own, as GraphQL does.
    if (!is_in_path && (traffic.is_plain() || !nearest(name, known))) return {};
    return "T" + unknown.substr(1) + " It was sent as it stands.";
}

}  // namespace

std::vector<RouteSpec> routes_of(const Profile& profile) {
    std::vector<RouteSpec> routes;
    if (profile.requests.empty()) routes.push_back({.request = profile.request, .expect = profile.expect});
    for (const RouteSpec& route : profile.requests)
        routes.push_back(with_headers(route, profile.request.headers));
    const std::size_t mix_size = routes.size();
    Names to_come = captures_in(profile.session);
    for (const RouteSpec& step : profile.session) {
        routes.push_back(with_headers(step, headers_without(profile.request.headers, to_come)));
        for (const auto& capture : step.captures) to_come.erase(capture.first);
    }
    for (std::size_t route = 0; route < routes.size(); ++route)
        fit_to_protocol(routes[route], profile.load.connection.protocol, route >= mix_size);
    return routes;
}

std::vector<loadgen::Header> headers_without_login(const Profile& profile) {
    return headers_without(profile.request.headers, captures_in(profile.session));
}

std::vector<std::string> check_names(const Traffic& traffic) {
    for (const std::string& name : captures_in(traffic.routes)) {
        if (traffic.variables.contains(name))
            throw UsageError{fmt::format("{{{}}} is both in [variables] and captured. Rename one.", name)};
    }
    std::vector<std::string> words;
    for (std::size_t route = 0; route < traffic.routes.size(); ++route) {
        bool is_in_path = true;
        for (const std::string_view text : traffic.routes[route].request.texts()) {
            for (const Piece& piece : pieces_of(text)) {
                if (piece.kind != Piece::Kind::name) continue;
                if (std::string word = check_name(traffic, route, piece.text, is_in_path); !word.empty())
                    words.push_back(std::move(word));
            }
            is_in_path = false;
        }
    }
    return words;
}

}  // namespace layerbench
