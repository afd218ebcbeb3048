#include "loadgen/scenario.hpp"

#include <fmt/format.h>

#include <array>

namespace layerbench::loadgen {

std::string status_text(int status) {
    constexpr std::array grpc_names{
        "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
        "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
        "DATA_LOSS", "UNAUTHENTICATED"};
    if (status >= 100) return fmt::format("status {}", status);
    return fmt::format("grpc-status {} ({})", status,
                       status < std::ssize(grpc_names) ? grpc_names.at(status) : "no known code");
}

std::optional<Fault> check_reply(const Reply& reply, const Expectation& expectation) {
    if (expectation.is_failure(reply.status)) return std::nullopt;
    const bool is_usual = reply.status / 100 == 2 || (expectation.may_redirect && reply.status / 100 == 3);
    if (expectation.status ? reply.status != *expectation.status : !is_usual) {
        const std::string wanted = reply.status < 100 && expectation.status.value_or(200) == 200 ? "0"
                                   : expectation.status ? std::to_string(*expectation.status)
                                                        : "2xx";
        return Fault{Fault::Kind::status,
                     fmt::format("answered with {}, not {}", status_text(reply.status), wanted)};
    }
    if (reply.body_bytes == 0 && expectation.min_body_bytes == 1)
        return Fault{Fault::Kind::body, "sent an empty body, where its first replies had one"};
    if (reply.body_bytes < expectation.min_body_bytes || reply.body_bytes > expectation.max_body_bytes) {
        return Fault{Fault::Kind::body,
                     fmt::format("sent a body of {} bytes, where its first replies allow {} to {}",
                                 reply.body_bytes, expectation.min_body_bytes, expectation.max_body_bytes)};
    }
    if (expectation.body && reply.content() != *expectation.body) {
        return Fault{Fault::Kind::body, "sent a body that differs from that of its first replies"};
    }
    if (reply.content().find(expectation.body_contains) == std::string::npos) {
        return Fault{Fault::Kind::body,
                     fmt::format("sent a body that does not contain \"{}\"", expectation.body_contains)};
    }
    return std::nullopt;
}

void Request::add_header(std::string_view line) {
    const std::size_t at = bytes.find("\r\n") + 2;
    bytes.insert(at, line);
    for (Slot& slot : slots) slot.offset += slot.offset >= at ? line.size() : 0;
}

void Request::add_tag() {
    slots.insert(slots.begin(), {Slot::Kind::tag, bytes.find(' ') + 1});
}

Scenario Scenario::of(Request request, Expectation expectation) {
    return {.routes = {{std::move(request), std::move(expectation)}}};
}

unsigned Scenario::mix_size() const {
    return static_cast<unsigned>(std::ranges::find(routes, Route::Role::login, &Route::role) -
                                 routes.begin());
}

std::vector<unsigned> Scenario::entries() const {
    std::vector<unsigned> found;
    for (unsigned route = 0; route < routes.size(); ++route) {
        if (routes[route].role == Route::Role::entry) found.push_back(route);
    }
    return found;
}

unsigned Scenario::main_entry() const {
    return std::ranges::max(entries(), {}, [&](unsigned entry) { return routes[entry].weight; });
}

unsigned Scenario::steps_from(unsigned entry) const {
    unsigned steps = 1;
    while (is_followed(entry + steps - 1)) ++steps;
    return steps;
}

std::vector<double> Scenario::shares() const {
    std::vector<double> shares;
    double total = 0;
    for (const unsigned entry : entries()) {
        shares.insert(shares.end(), steps_from(entry), routes[entry].weight);
        total += steps_from(entry) * routes[entry].weight;
    }
    for (double& share : shares) share /= total;
    return shares;
}

bool Scenario::has(Slot::Kind kind) const {
    return std::ranges::any_of(routes, [&](const Route& route) { return route.request.has(kind); });
}

}  // namespace layerbench::loadgen
