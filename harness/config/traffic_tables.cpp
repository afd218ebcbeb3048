#include "harness/config/traffic_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {
namespace {

using Entry = TomlTable::Entry;
using Role = loadgen::Route::Role;

constexpr std::size_t max_mix_routes = 200;
constexpr std::size_t max_login_steps = 20;

/// Reads the keys that `[request]` and a route have in common, and tells which were given.
struct RequestReader {
    RequestSpec& request;
    bool has_method = false;
    bool has_body = false;

    void set_body(std::string body, bool is_literal = false) {
        if (std::exchange(has_body, true))
            throw BadValue{"is a second body. Keep one of body, body_file and body_bytes."};
        request.body = std::move(body);
        request.body_is_literal = is_literal;
    }

    TomlTable::Readers readers() {
        return {
            {"method",
             [this](const Entry& e) { has_method = true, request.method = parse_method(e.text()); }},
            {"path", [this](const Entry& e) { request.path = parse_request_path(e.text()); }},
            {"body", [this](const Entry& e) { set_body(e.text()); }},
            {"body_bytes",
             [this](const Entry& e) {
                 set_body(std::string(parse_count(e.text(), 0, max_body_mib << 20), 'x'));
             }},
            {"body_file",
             [this](const Entry& e) {
                 const std::string body = read_input(e.existing_path(), max_body_mib);
                 set_body(body, probe::valid_utf8(body) != body);
             }},
            {"chunked", [this](const Entry& e) { request.is_chunked = parse_flag(e.text()); }},
            {"headers",
             [this](const Entry& e) {
                 for (const Entry& header : e.table().entries())
                     header.with([&](const Entry& h) { set_header(request, h.key(), h.text()); });
             }},
        };
    }
};

CaptureSpec read_capture(const Entry& entry) {
    using Source = loadgen::Capture::Source;
    check_placeholder_name(entry.key());
    if (!entry.is_table() || entry.table().entries().size() != 1)
        throw BadValue{R"(must be { json = "/token" } or { header = "Location" })"};
    CaptureSpec capture;
    entry.table().read({
        {"json",
         [&](const Entry& e) {
             capture = {Source::json, e.text()};
             if (!capture.where.empty() && !capture.where.starts_with('/'))
                 throw BadValue{"must be a JSON pointer, such as \"/token\" or \"/items/0/id\""};
         }},
        {"header",
         [&](const Entry& e) {
             capture = {Source::header, parse_header(e.text(), "").name};
         }},
    });
    return capture;
}

/// HTTP's, from `least`; or gRPC's, whose success stands for HTTP's.
int parse_status(const std::string& text, unsigned least) {
    constexpr unsigned last_of_grpc = 16;
    const bool is_of_grpc = trimmed(text).size() <= 2 && parse_count(text, 0, 599) <= last_of_grpc;
    const unsigned status =
        is_of_grpc ? parse_count(text, least == 200 ? 0 : 1, last_of_grpc) : parse_count(text, least, 599);
    return status == 0 ? 200 : static_cast<int>(status);
}

std::string parse_route_name(std::string_view text) {
    std::string name{trimmed(text)};
    if (name.empty() || name.size() > 80 ||
        std::ranges::any_of(name, [](unsigned char c) { return std::iscntrl(c) != 0; }))
        throw BadValue{"must be one line of 1 to 80 characters"};
    return name;
}

/// Adds the route that starts as `route`, and then its follow-ups, which start as `shared`.
void read_route(const Entry& entry, RouteSpec route, const RouteSpec& shared,
                std::vector<RouteSpec>& routes) {
    RequestReader request{route.request};
    TomlTable::Readers readers = request.readers();
    std::vector<Entry> then;
    bool is_named = false;
    readers["name"] = [&](const Entry& e) { is_named = true, route.name = parse_route_name(e.text()); };
    readers["expect"] = [&](const Entry& e) { read_expect(e.table(), route.expect); };
    readers["then"] = [&](const Entry& e) { then = e.items(); };
    readers["capture"] = [&](const Entry& e) {
        for (const Entry& each : e.table().entries())
            each.with([&](const Entry& c) { route.captures[c.key()] = read_capture(c); });
    };
    if (route.role == Role::entry)
        readers["weight"] = [&](const Entry& e) { route.weight = parse_number(e.text(), 0, 1e12); };
    entry.table().read(readers);

    std::string& method = route.request.method;
    if (request.has_body && !request.has_method && method == "GET") method = "POST";
    if (request.has_method && !request.has_body && method != shared.request.method)
        route.request.body.clear();
    if (!is_named) route.name = method + " " + route.request.path;
    const std::string wanted = route.name;
    for (unsigned copy = 2; std::ranges::count(routes, route.name, &RouteSpec::name) != 0; ++copy) {
        if (is_named) entry.refuse(fmt::format("has two routes called \"{}\". Rename one.", wanted));
        route.name = fmt::format("{} ({})", wanted, copy);
    }
    const std::size_t before = routes.size();
    routes.push_back(route);
    RouteSpec follow_up = shared;
    follow_up.role = Role::follow_up;
    for (const Entry& step : then) read_route(step, follow_up, shared, routes);
    if (route.weight == 0) routes.resize(before);
}

}  // namespace

void read_request(const TomlTable& table, RequestSpec& request) {
    RequestReader reader{request};
    table.read(reader.readers());
}

void read_expect(const TomlTable& table, ExpectSpec& expect) {
    bool is_inherited = true;
    table.read({
        {"status", [&](const Entry& e) { expect.status = parse_status(e.text(), 200); }},
        {"body_contains", [&](const Entry& e) { expect.body_contains = e.text(); }},
        {"body_varies", [&](const Entry& e) { expect.body_varies = parse_flag(e.text()); }},
        {"failures",
         [&](const Entry& e) {
             is_inherited = false;
             expect.failures.clear();
             for (const std::string& status : e.texts()) expect.failures.push_back(parse_status(status, 400));
         }},
    });
    if (!expect.status || std::erase(expect.failures, *expect.status) == 0) return;
    // A route's own status goes before the failures that all routes share.
    if (!is_inherited) throw BadValue{"has the same status as success and among failures. Keep one."};
}

std::vector<RouteSpec> read_mix(const Entry& entry, const Profile& profile) {
    RouteSpec shared{.request = profile.request, .expect = profile.expect};
    shared.request.headers.clear();
    if (!entry.is_list()) entry.refuse("must be written [[requests]], once for each route");
    std::vector<RouteSpec> routes;
    for (const Entry& item : entry.items()) read_route(item, shared, shared, routes);
    if (routes.empty()) entry.refuse("has no route with a weight above 0. Give one.");
    if (routes.size() > max_mix_routes)
        entry.refuse(fmt::format(
            "has more than {} routes. Let a variable stand for what differs between them.", max_mix_routes));
    return routes;
}

std::vector<RouteSpec> read_session(const Entry& entry) {
    std::vector<RouteSpec> steps;
    for (const Entry& item : entry.items())
        read_route(item, {.role = steps.empty() ? Role::login : Role::follow_up}, {}, steps);
    if (steps.size() > max_login_steps)
        entry.refuse(fmt::format("has more than {} steps. Use fewer.", max_login_steps));
    return steps;
}

}  // namespace layerbench
