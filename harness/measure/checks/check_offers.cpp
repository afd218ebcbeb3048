// What real clients say in their headers, and a bare request does not.

#include "base/text.hpp"
#include "harness/measure/checks/clientele.hpp"
#include "harness/measure/checks/extra_load.hpp"

namespace layerbench {
namespace {

/// Unless the profile has its own.
void add_header(const Server& server, unsigned route, const std::string& name, std::string_view value,
                loadgen::Workload& workload) {
    if (server.setup().traffic.routes[route].request.find_header(lowered(name)) == nullptr)
        workload.scenario.routes[route].request.add_header(name + ": " + std::string{value} + "\r\n");
}

loadgen::Workload with_compression_offered(Server& server, unsigned connections) {
    loadgen::Workload workload = extra_workload(server, connections);
    workload.offers_deflate = workload.link.protocol == ProtocolKind::websocket;
    for (unsigned route = 0; route < workload.scenario.mix_size(); ++route) {
        loadgen::Expectation& expectation = workload.scenario.routes[route].expectation;
        expectation.min_body_bytes = std::min<std::uint64_t>(expectation.min_body_bytes, 1);
        expectation.max_body_bytes = loadgen::most_content_bytes;
        if (workload.offers_deflate) {
            expectation.body.reset();
            expectation.body_contains.clear();
        } else if (workload.link.protocol == ProtocolKind::grpc) {
            add_header(server, route, "grpc-accept-encoding", "identity, deflate, gzip", workload);
        } else {
            add_header(server, route, "Accept-Encoding", "gzip, deflate, br, zstd", workload);
        }
    }
    return workload;
}

void wait_for_continue(const Clientele& clientele, const ClientPlan& plan) {
    const Server& server = *clientele.checked().server;
    if (!uploads(server.setup())) throw UnfitStep{"the profile uploads nothing over HTTP/1.1"};
    loadgen::Workload workload = clientele.workload();
    add_header(server, plan.upload, "Expect", "100-continue", workload);
    loadgen::SteppedClients client = clientele.connected(1, std::move(workload));
    client.ask(plan.upload);
    const auto began = Clock::now();
    client.send_headers();
    const bool has_heard = client.await_bytes(plan.patience());
    clientele.add(Metric::continue_wait_us, {has_heard ? Clock::now() - began : plan.patience(), !has_heard});
    clientele.finish(client);
    client.leave();
}

/// The first round has one connection, for the server to make what all of them share.
void take_offers(const Clientele& clientele, const StepPlan& plan, std::size_t round) {
    const CheckedServer& checked = clientele.checked();
    const unsigned connections = round == 0 ? 1 : clientele.few(32);
    const Footprint at_first = round == 1 ? checked.footprint() : Footprint{};
    ExtraLoad load{checked, with_compression_offered(*checked.server, connections), plan.clients.download};
    load.run({.volleys = 1, .whole_visits = true});
    if (round == 1)
        clientele.add_memory(Metric::offered_resident_bytes_per_connection, at_first, connections);
    if (round > 0) {
        loadgen::Burst burst = plan.volleys_for(5ms);
        burst.whole_visits = true;
        clientele.add(Metric::offered_cpu_ns_per_request, load.cpu_ns_per_request(burst));
        clientele.add(Metric::offered_bytes_per_reply, load.bytes_per_reply());
    }
    if (load.fault()) fail_clients(*load.fault());
}

}  // namespace

void expect_continue(CheckedServers& servers, const StepPlan& plan) {
    take_client_rounds(
        servers, plan, CheckStep::expect, {},
        [&](Clientele& clientele, std::size_t /*round*/) { wait_for_continue(clientele, plan.clients); });
}

void offer_compression(CheckedServers& servers, const StepPlan& plan) {
    take_client_rounds(servers, plan, CheckStep::offer, {.fewest = 4, .most = 13, .time = 100ms},
                       [&](Clientele& clientele, std::size_t round) { take_offers(clientele, plan, round); });
}

}  // namespace layerbench
