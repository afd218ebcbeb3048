#include "harness/config/link.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/routes.hpp"
#include "loadgen/tls.hpp"

namespace layerbench {
namespace {

constexpr std::size_t grpc_prefix_bytes = 5;

/// A flag that says "not compressed", and the length.
std::string grpc_prefix(std::size_t message_bytes) {
    std::string prefix(1, '\0');
    for (int byte = 3; byte >= 0; --byte) prefix += static_cast<char>(message_bytes >> (8 * byte));
    return prefix;
}

void make_grpc_call(RequestSpec& request) {
    // A protobuf message never starts with a zero byte, so one that was framed for another tool can be told.
    const std::size_t size = request.body.size();
    if (size < grpc_prefix_bytes || !request.body.starts_with(grpc_prefix(size - grpc_prefix_bytes)))
        request.body.insert(0, grpc_prefix(size));
    request.body_is_literal = true;
    request.method = "POST";
    if (request.find_header("content-type") == nullptr)
        request.set_header({"content-type", "application/grpc"});
    request.set_header({"te", "trailers"});
}

/// The name in a Host header, if it is one that SNI may carry.
std::optional<std::string> name_in(const std::string& host) {
    const std::string name = lowered(host.substr(0, host.find(':')));
    const bool is_name =
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos &&
        name.find_first_not_of("0123456789.") != std::string::npos && name.size() < 256;
    return is_name ? std::optional{name} : std::nullopt;
}

void check_routes(const Profile& profile, ProtocolKind protocol) {
    const std::vector<RouteSpec> routes = routes_of(profile);
    for (const RouteSpec& route : routes) {
        const auto is_of_grpc = [](int status) { return status < 100; };
        if (!runs_on_http2(protocol) && (is_of_grpc(route.expect.status.value_or(200)) ||
                                         std::ranges::any_of(route.expect.failures, is_of_grpc)))
            throw UsageError{
                "[expect] has a status below 100, as only gRPC does. Mend it, or add --protocol grpc."};
    }
    if (protocol != ProtocolKind::websocket) return;
    for (const RouteSpec& route : profile.requests) {
        if (route.request.path == profile.requests.front().request.path) continue;
        throw UsageError{
            "the routes of a WebSocket mix are messages on one connection, so they share one path. Give it "
            "under [request], and a body for each route."};
    }
}

}  // namespace

void fit_to_protocol(RouteSpec& route, ProtocolKind protocol, bool is_login) {
    if (protocol == ProtocolKind::http1) return;
    RequestSpec& request = route.request;
    request.is_chunked = false;
    if (protocol == ProtocolKind::grpc) make_grpc_call(request);
    if (protocol != ProtocolKind::websocket || is_login) return;
    request.method = "GET";
    if (request.body.empty()) request.body = "Hello, World!";
}

loadgen::TlsSettings tls_settings_of(const Profile& profile) {
    loadgen::TlsSettings settings = profile.load.connection.tls_settings;
    if (const loadgen::Header* host = profile.request.find_header("host");
        host != nullptr && !profile.load.connection.has_own_sni)
        settings.sni = name_in(host->value).value_or(settings.sni);
    return settings;
}

loadgen::Link link_of(const Profile& profile) {
    const ConnectionSpec& spec = profile.load.connection;
    const bool has_files = !spec.tls_settings.ca_file.empty() || !spec.tls_settings.client_cert.empty();
    const bool has_bytes = std::ranges::any_of(
        routes_of(profile), [](const RouteSpec& route) { return route.request.body_is_literal; });
    return {.protocol = spec.protocol,
            .tls = spec.tls.value_or(has_files) ? std::optional{tls_settings_of(profile)} : std::nullopt,
            .binary = spec.binary.value_or(has_bytes),
            .greetings = spec.greetings};
}

void check_link(const Profile& profile) {
    const LoadSpec& load = profile.load;
    const loadgen::Link link = link_of(profile);
    if (load.connection.streams > 1 && !runs_on_http2(link.protocol))
        throw UsageError{
            fmt::format("{} has no streams. Add --protocol h2, or use --pipeline.", title_of(link.protocol))};
    if (load.pipeline > 1 && runs_on_http2(link.protocol))
        throw UsageError{
            fmt::format("{} has streams in place of a pipeline. Use --streams.", title_of(link.protocol))};
    check_routes(profile, link.protocol);
    if (link.tls) loadgen::TlsClient{link};
}

}  // namespace layerbench
