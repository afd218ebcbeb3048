#include "harness/load/load_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/output/format.hpp"
#include "harness/subject/server.hpp"

namespace layerbench {
namespace {

/// False once the connections that are still open have outlived those that ended.
bool ends_are_the_rule(const loadgen::Tally& tally, unsigned connections) {
    const auto on_ended = static_cast<double>(tally.replies_before_ends);
    const double on_each = on_ended / static_cast<double>(tally.reconnects);
    return static_cast<double>(tally.requests) - on_ended <= std::max(on_ended, connections * on_each);
}

}  // namespace

loadgen::Burst offered_burst(const LoadSpec& load, Duration time, std::uint64_t seed) {
    return {.time = time,
            .rate = load.rate,
            .arrival_seed = load.arrivals == Arrivals::poisson ? std::optional{seed} : std::nullopt};
}

LoadReport report_of(loadgen::Tally tally) {
    return {.requests = tally.requests,
            .failures = tally.failures,
            .elapsed = tally.elapsed,
            .steady_rate = tally.steady_rate,
            .cpu = tally.cpu,
            .latency = std::move(tally.success_latency()),
            .latency_unavailable = tally.failures == tally.requests ? "no request succeeded" : "",
            .dropped = tally.dropped,
            .bytes = tally.bytes,
            .samples = std::move(tally.samples),
            .routes = std::move(tally.routes),
            .fell_behind = tally.fell_behind(),
            .unsent = tally.unsent,
            .lateness = std::move(tally.lateness),
            .second_half = std::move(tally.second_half)};
}

std::optional<double> requests_per_connection(const loadgen::Tally& tally, unsigned connections) {
    if (tally.reconnects == 0) return std::nullopt;
    // Those that are still open would only blur a limit.
    const std::uint64_t requests =
        ends_are_the_rule(tally, connections) ? tally.replies_before_ends : tally.requests;
    return static_cast<double>(requests) / static_cast<double>(tally.reconnects);
}

std::optional<double> connection_limit_in(const loadgen::Tally& tally, unsigned connections) {
    if (tally.reconnects < 2 || tally.may_have_timed_out || !ends_are_the_rule(tally, connections))
        return std::nullopt;
    return requests_per_connection(tally, connections);
}

void note_resent(const loadgen::Tally& tally, Server& server) {
    std::string repeated;
    for (std::size_t route = 0; route < tally.routes.size(); ++route) {
        const std::string& method = server.setup().traffic.routes.at(route).request.method;
        if (tally.routes[route].resent > 0 && (method == "POST" || method == "PATCH")) repeated = method;
    }
    if (repeated.empty() && tally.dropped == 0) return;
    const ProtocolKind protocol = server.link().protocol;
    if (runs_on_http2(protocol) && tally.reconnects == 0)
        return server.note(ProblemCode::resent,
                           "It refused streams, and those requests were sent again. If that is not meant, "
                           "raise its limit, or lower --streams.");
    const char* goodbye = protocol == ProtocolKind::http1 ? "Connection: close with its last reply"
                          : runs_on_http2(protocol)       ? "a GOAWAY first"
                                                          : "a close frame first";
    server.note(
        ProblemCode::resent,
        fmt::format(
            "It closed connections without warning, with requests unanswered. Those were sent again{}. "
            "If it means to close, have it send {}.",
            repeated.empty() ? "" : ", so a " + repeated + " may have been carried out twice", goodbye));
}

void note_repeated_handshakes(double requests, Server& server) {
    if (!server.link().tls || server.subject().events > 0) return;
    server.note(ProblemCode::closes_connections,
                fmt::format("It ends a connection after about {}, and the next needs a new TLS handshake. "
                            "So counts and CPU per request hold a share of one, where their load gets that "
                            "far. To leave it out, raise its limit, such as nginx's keepalive_requests.",
                            counted(std::lround(requests), "request")));
}

void look_for_connection_limit(const loadgen::Tally& tally, unsigned connections, Server& server) {
    if (const auto limit = connection_limit_in(tally, connections)) note_repeated_handshakes(*limit, server);
}

bool is_saturated(Duration cpu, Duration wall, std::size_t threads, std::size_t cpus) {
    return seconds(cpu) >= 0.92 * static_cast<double>(std::min(threads, cpus)) * seconds(wall);
}

}  // namespace layerbench
