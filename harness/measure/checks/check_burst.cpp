// More clients than a server can take, for a moment.

#include <algorithm>

#include "harness/measure/checks/clientele.hpp"
#include "harness/system/descriptor_ban.hpp"
#include "harness/system/host.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr unsigned smallest_burst = 8;
constexpr unsigned largest_burst = 256;
constexpr Duration time_for_burst = 150ms;
constexpr Duration time_without_descriptors = 100ms;

/// Stops a server for as long as it lives. Otherwise a burst's size would be a race with its `accept`.
class Standstill {
public:
    explicit Standstill(const ProcessTree& tree) : tree_{tree} {
        tree_.pause();
        tree_.settle(10ms);
    }
    Standstill(Standstill&&) = delete;
    ~Standstill() { tree_.resume(); }

private:
    const ProcessTree& tree_;
};

/// Until the start of the first request that takes about as long as before.
Wait recovery(const Clientele& clientele, const ClientPlan& plan, Duration usual) {
    const auto began = Clock::now();
    for (Duration since{0}; since < plan.limit(); since = Clock::now() - began) {
        const Wait wait = clientele.wait_of_newcomer(plan.patience());
        if (!wait.gave_up && wait.time <= 3 * usual + 5ms) return {since};
        pause_for(2ms);
    }
    return {plan.limit(), true};
}

/// Returns how long a newcomer takes. Being stopped interrupts `epoll_wait`, which no real burst does.
Duration try_standstill(const Clientele& clientele, const ClientPlan& plan) {
    std::make_optional<Standstill>(clientele.tree()).reset();
    const Wait wait = clientele.wait_of_newcomer(plan.limit());
    clientele.checked().is_spoilt = wait.gave_up;
    if (wait.gave_up) throw UnfitStep{"it does not go on after SIGSTOP and SIGCONT"};
    return wait.time;
}

void take_burst(const Clientele& clientele, const ClientPlan& plan, unsigned size) {
    const Duration usual = try_standstill(clientele, plan);
    loadgen::Workload workload = clientele.workload();
    // Half of them are then streams of one connection.
    const bool has_streams = runs_on_http2(workload.link.protocol) && clientele.checked().keeps_connections();
    const unsigned streams = has_streams ? size / 2 : 0;
    workload.streams = streams + 1;
    loadgen::SteppedClients crowd = clientele.clients(std::move(workload));
    {
        // A full Unix socket makes its clients wait, and drops none.
        std::optional<Standstill> standstill;
        if (!clientele.checked().server->endpoint().is_unix()) standstill.emplace(clientele.tree());
        crowd.connect_at_once(size - streams);
        crowd.ask(plan.main_entry);
        crowd.ask(plan.main_entry, streams, 1);
        crowd.send();
    }
    const auto began = Clock::now();
    bool is_over = crowd.finish(plan.patience(), true);
    // A server that is still at work has not dropped them.
    if (!is_over && !clientele.tree().usage().idle) is_over = crowd.finish(plan.limit(), true);
    clientele.add(Metric::burst_wait_us, {Clock::now() - began, !is_over});
    clientele.add(Metric::burst_requests_unserved, static_cast<double>(size - crowd.tally().requests));
    crowd.reset();
    clientele.add(Metric::burst_recovery_us, recovery(clientele, plan, usual));
}

void withhold_descriptors(Clientele& clientele, std::size_t /*round*/) {
    loadgen::SteppedClients waiting = clientele.clients(clientele.workload());
    const double before = clientele.cpu_ns();
    const DescriptorBan ban{clientele.tree().processes()};
    if (!ban.holds())
        throw UnfitStep{"its limit on open files cannot be lowered: run layerbench as its user"};
    waiting.connect_at_once(2);
    pause_for(time_without_descriptors);
    clientele.add(Metric::cpu_ns_without_descriptors, in_ns(clientele.tree().usage().cpu) - before);
}

}  // namespace

void come_at_once(CheckedServers& servers, const StepPlan& plan) {
    const auto that_fit =
        static_cast<std::uint64_t>(time_for_burst / std::max<Duration>(plan.clients.arrival_time, 1us));
    const auto size = static_cast<unsigned>(std::clamp<std::uint64_t>(
        std::min(that_fit, affordable_connections(1)), smallest_burst, largest_burst));
    take_client_rounds(servers, plan, CheckStep::burst, {}, [&](Clientele& clientele, std::size_t /*round*/) {
        take_burst(clientele, plan.clients, size);
    });
}

void run_out_of_descriptors(CheckedServers& servers, const StepPlan& plan) {
    take_client_rounds(servers, plan, CheckStep::run_out, {}, withhold_descriptors);
}

}  // namespace layerbench
