// Clients that go away before, during and after a reply.

#include <array>
#include <map>

#include "harness/measure/checks/clientele.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

/// What a server held after each round.
struct LeftBehind {
    std::vector<double> hang_ups;  ///< So far.
    std::vector<double> resident_bytes;
    std::vector<double> descriptors;
};

/// A server that waits for something else is at rest meanwhile, with work still to do.
void outwait_requests(const Clientele& clientele, const ClientPlan& plan) {
    pause_for(plan.reply_time * 3 / 2 + plan.service_time * clientele.few());
}

/// The server has the whole request, and has got as far as it gets without waiting, or a quarter of the way.
double cpu_ns_of_abandoned(const Clientele& clientele, const ClientPlan& plan) {
    loadgen::SteppedClients clients = clientele.connected(clientele.few(), clientele.workload());
    const double before = clientele.cpu_ns();
    clients.ask(plan.main_entry);
    while (clients.send()) clientele.let_rest(std::max<Duration>(plan.reply_time / 4, 1ms));
    clients.reset();
    outwait_requests(clientele, plan);
    return (clientele.cpu_ns() - before) / clientele.few();
}

/// Returns how many did.
unsigned hang_up_in_other_ways(const Clientele& clientele, const ClientPlan& plan, std::size_t round) {
    const unsigned count = clientele.few();
    // An orderly end reads as no bytes, and makes the next write raise SIGPIPE. A reset is an error to both.
    const auto go_away = [&](loadgen::SteppedClients& clients) {
        round % 2 == 0 ? clients.leave() : clients.reset();
        clientele.let_rest(10ms);
    };
    loadgen::SteppedClients in_request = clientele.connected(count, clientele.workload());
    in_request.ask(plan.upload);
    const std::size_t whole = in_request.unsent();
    in_request.send(std::array{whole - 1, whole / 4, whole * 3 / 4}[round % 3]);
    clientele.let_rest(10ms);
    go_away(in_request);

    loadgen::SteppedClients at_once = clientele.connected(count, clientele.workload());
    at_once.ask(plan.main_entry);
    at_once.leave(loadgen::SteppedClients::all);
    clientele.let_rest(10ms);

    loadgen::Workload narrow = clientele.workload();
    narrow.window_bytes = narrow_window_bytes;
    loadgen::SteppedClients in_reply = clientele.connected(count, std::move(narrow));
    in_reply.ask(plan.download);
    in_reply.send();
    in_reply.await_bytes(10ms + 2 * plan.reply_time);
    go_away(in_reply);
    return 3 * count;
}

}  // namespace

void hang_up(CheckedServers& servers, const StepPlan& plan) {
    std::map<const CheckedServer*, LeftBehind> all;
    const ClientRounds rounds{
        .fewest = 9, .most = plan.confirms ? 65U : 25U, .time = plan.confirms ? 400ms : 150ms};
    take_client_rounds(
        servers, plan, CheckStep::hang_up, rounds, [&](Clientele& clientele, std::size_t round) {
            const unsigned others = hang_up_in_other_ways(clientele, plan.clients, round);
            outwait_requests(clientele, plan.clients);
            clientele.add(Metric::abandoned_cpu_ns_per_request, cpu_ns_of_abandoned(clientele, plan.clients));
            LeftBehind& left = all[&clientele.checked()];
            const Footprint now = clientele.checked().footprint();
            left.hang_ups.push_back((round == 0 ? 0 : left.hang_ups.back()) + others + clientele.few());
            left.resident_bytes.push_back(now.resident_bytes);
            left.descriptors.push_back(now.descriptors);
            if (now.resident_bytes > left.resident_bytes.front() + most_growth_bytes)
                throw ClientFailure{"grew by 512 MB"};
        });
    for (CheckedServer& each : servers) {
        if (each.is_spoilt) continue;
        const LeftBehind& left = all.at(&each);
        each.series[Metric::retained_bytes_per_hang_up] =
            growth_in_second_half(left.resident_bytes, left.hang_ups, least_growth_bytes);
        each.series[Metric::retained_descriptors_per_hang_up] =
            growth_in_second_half(left.descriptors, left.hang_ups, 4);
    }
}

}  // namespace layerbench
