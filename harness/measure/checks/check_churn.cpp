// What a connection costs to open and close, and what stays of it afterwards.

#include <algorithm>

#include "harness/analysis/statistics.hpp"
#include "harness/measure/checks/extra_load.hpp"

namespace layerbench {
namespace {

/// Many servers listen with a backlog of five, and a connection beyond it waits for a second.
constexpr unsigned churned_at_once = 4;

std::size_t churn_rounds(const StepPlan& plan) {
    if (plan.brief) return 5;
    return plan.confirms ? 51 : 17;
}

/// One server under connections that each carry a single request.
struct Churned {
    std::vector<double> kept_cpu_ns;  ///< Of a request on a kept connection, which the next two leave out.
    std::vector<double> cpu_ns;
    std::vector<double> resumed_cpu_ns;
    std::vector<double> connections;  ///< So far.
    std::vector<double> resident_bytes;
    std::vector<double> descriptors;
    std::vector<double> threads;
    std::string failure;
    bool forks = false;  ///< A process for each connection.

    // A server with a small pool has room for only one of the two loads at a time.
    void take_round(const CheckedServer& server, const loadgen::Burst& burst) {
        double on_kept = 0;
        if (server.keeps_connections()) {
            ExtraLoad kept{server, server.safe_connections(churned_at_once), 0};
            const std::size_t processes = server.server->tree().processes().size();
            kept.run({.volleys = 1});
            forks = forks || server.server->tree().processes().size() >= processes + kept.connections();
            on_kept = kept.cpu_ns_per_request(burst);
            failure = kept.failure();
        }
        kept_cpu_ns.push_back(on_kept);
        ExtraLoad fresh{server, server.safe_connections(churned_at_once), 1};
        cpu_ns.push_back(fresh.cpu_ns_per_request(burst) - on_kept);
        if (failure.empty()) failure = fresh.failure();
        connections.push_back((connections.empty() ? 0 : connections.back()) +
                              fresh.connections() * (burst.volleys + (server.keeps_connections() ? 1 : 0)));
        if (server.server->link().tls) {
            ExtraLoad returning{server, server.safe_connections(churned_at_once), 1, true};
            connections.back() += returning.run({.volleys = 1}) + returning.connections() * burst.volleys;
            resumed_cpu_ns.push_back(returning.cpu_ns_per_request(burst) - on_kept);
            if (failure.empty()) failure = returning.failure();
        }
        const Footprint now = server.footprint();
        resident_bytes.push_back(now.resident_bytes);
        descriptors.push_back(now.descriptors);
        threads.push_back(now.threads);
    }

    [[nodiscard]] bool must_stop() const {
        return !failure.empty() ||
               (cpu_ns.size() > 4 && resident_bytes.back() > resident_bytes.front() + most_growth_bytes);
    }
};

CheckSeries cpu_per_connection(const Churned& seen, const std::vector<double>& cpu_ns,
                               const CheckedServer& server) {
    if (seen.forks)
        return {.unavailable =
                    "it forks for each connection, and the CPU time of ended processes is too coarse"};
    if (!server.keeps_connections())
        return {.unavailable = "it closes every connection, so its CPU/request holds this"};
    // The same request costs a few percent more or less on a new connection, for its cold caches alone.
    return {.values = {cpu_ns.begin() + 1, cpu_ns.end()}, .resolution = 0.05 * median(seen.kept_cpu_ns)};
}

}  // namespace

void churn(CheckedServers& servers, const StepPlan& plan) {
    std::vector<Churned> all(servers.size());
    loadgen::Burst burst = plan.volleys_for(0s);
    const Duration portion = plan.brief ? 5ms : 30ms;
    // Where handshakes are dear, fewer rounds are as telling.
    const auto enough = Clock::now() + (plan.confirms ? 4s : 2s);
    const bool may_cut = std::ranges::any_of(
        servers, [](const CheckedServer& each) { return each.server->link().tls.has_value(); });
    for (std::size_t round = 0;
         round <= churn_rounds(plan) && !(may_cut && round > 9 && Clock::now() > enough); ++round) {
        Duration slowest{1};
        in_turn(servers, round, [&](std::size_t place) {
            const auto began = Clock::now();
            if (!all[place].must_stop()) all[place].take_round(servers[place], burst);
            slowest = std::max(slowest, Clock::now() - began);
        });
        const double that_fit = burst.volleys * seconds(portion) / seconds(slowest);
        burst.volleys = static_cast<unsigned>(std::clamp(that_fit, 1.0, 100.0));
    }
    in_turn(servers, 0, [&](std::size_t place) {
        const Churned& seen = all[place];
        auto& series = servers[place].series;
        if (!seen.failure.empty())
            servers[place].mark_unavailable(CheckStep::churn, "under short connections it " + seen.failure);
        series[Metric::short_connection_failures] = {{seen.failure.empty() ? 0.0 : 1.0}};
        if (!seen.failure.empty()) return;
        series[Metric::retained_bytes_per_connection] =
            growth_in_second_half(seen.resident_bytes, seen.connections, least_growth_bytes);
        series[Metric::retained_descriptors_per_connection] =
            growth_in_second_half(seen.descriptors, seen.connections, 8);
        series[Metric::retained_threads_per_connection] =
            growth_in_second_half(seen.threads, seen.connections, 8);
        series[Metric::cpu_ns_per_connection] = cpu_per_connection(seen, seen.cpu_ns, servers[place]);
        if (!seen.resumed_cpu_ns.empty())
            series[Metric::cpu_ns_per_resumed_connection] =
                cpu_per_connection(seen, seen.resumed_cpu_ns, servers[place]);
    });
}

}  // namespace layerbench
