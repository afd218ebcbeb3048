#include "harness/subject/protocol_guess.hpp"

#include "loadgen/fetch.hpp"
#include "loadgen/websocket.hpp"

namespace layerbench {

std::optional<ProtocolKind> guess_protocol(const loadgen::Endpoint& endpoint,
                                           const loadgen::Workload& workload) {
    using namespace std::string_literals;
    const auto ask = [&](ProtocolKind protocol, const std::string& request) {
        loadgen::Workload probe{.scenario = loadgen::Scenario::of({request}),
                                .link = {protocol, workload.link.tls},
                                .timeout = 1s,
                                .cancel = workload.cancel};
        if (probe.link.tls) probe.link.tls->alpn.reset();
        return loadgen::fetch(endpoint, probe);
    };
    const auto try_http1 = [&]() -> std::optional<ProtocolKind> {
        const std::string request = example_of(workload.scenario, workload.scenario.main_entry());
        if (workload.link.protocol != ProtocolKind::websocket) {  // It may take upgrades as well.
            const auto plain = ask(ProtocolKind::http1, request);
            const auto* fetched = std::get_if<loadgen::Fetched>(&plain);
            if (fetched != nullptr && fetched->reply.status / 100 == 2) return ProtocolKind::http1;
        }
        const auto answer = ask(ProtocolKind::http1, loadgen::upgrade_request(request));
        const auto* fetched = std::get_if<loadgen::Fetched>(&answer);
        if (fetched == nullptr) return std::nullopt;
        return fetched->reply.status == 101 ? ProtocolKind::websocket : ProtocolKind::http1;
    };
    // Any gRPC server answers a method that it does not have, with a status of its own.
    const auto try_http2 = [&]() -> std::optional<ProtocolKind> {
        const auto answer = ask(ProtocolKind::h2,
                                "POST /layerbench.Absent/Absent HTTP/1.1\r\nHost: localhost\r\n"
                                "content-type: application/grpc\r\nte: trailers\r\n\r\n\0\0\0\0\0"s);
        if (const auto* fetched = std::get_if<loadgen::Fetched>(&answer))
            return header_in(fetched->reply, "grpc-status").empty() ? ProtocolKind::h2 : ProtocolKind::grpc;
        return std::get<loadgen::Fault>(answer).kind == loadgen::Fault::Kind::reset
                   ? std::optional{ProtocolKind::h2}
                   : std::nullopt;
    };
    // A server may speak both, so the one that was asked for is tried first.
    const bool http2_first = runs_on_http2(workload.link.protocol);
    if (const auto found = http2_first ? try_http2() : try_http1()) return found;
    return http2_first ? try_http1() : try_http2();
}

}  // namespace layerbench
