// What a connection costs to open and close, to hold, and to have beside others.

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "harness/measure/check_steps.hpp"
#include "harness/measure/examine.hpp"
#include "harness/system/host.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {
namespace {

constexpr std::size_t churn_rounds = 17;
constexpr std::size_t crowd_rounds = 12;
constexpr unsigned idle_connections = 1000;
constexpr unsigned idle_batch = 50;
constexpr unsigned fewest_idle_connections = 100;

/// A load that asks more of a server than the profile does. One that cannot bear it is still valid, as long
/// as it lives.
class ExtraLoad {
public:
    ExtraLoad(Server& server, unsigned connections, unsigned requests_per_connection)
        : server_{server},
          generator_{server.endpoint(), workload_for(server, connections, requests_per_connection)} {}

    /// Returns how many requests were answered. None are after a failure.
    double run(const loadgen::Burst& burst) {
        if (!failure_.empty()) return 0;
        const loadgen::Tally tally = generator_.run(burst);
        throw_if_interrupted();
        if (!tally.fault) return static_cast<double>(tally.requests);
        server_.check_alive();
        failure_ = tally.fault->detail;
        return 0;
    }

    [[nodiscard]] unsigned connections() const { return generator_.workload().connections; }
    [[nodiscard]] const std::string& failure() const { return failure_; }

    [[nodiscard]] unsigned still_open() {
        run({.requests = 0});
        return failure_.empty() ? generator_.open_connections() : 0;
    }

private:
    static loadgen::Workload workload_for(const Server& server, unsigned connections,
                                          unsigned requests_per_connection) {
        loadgen::Workload workload = server.workload();
        workload.connections = connections;
        workload.pipeline = workload.threads = 1;
        workload.requests_per_connection = requests_per_connection;
        workload.timeout = std::min<Duration>(
            workload.timeout,
            std::chrono::ceil<std::chrono::seconds>(1s + 4 * server.subject().traits.slowest_reply));
        return workload;
    }

    Server& server_;
    loadgen::Generator generator_;
    std::string failure_;
};

/// Up to `most` of the profile's connections, which are known to be within the server's means.
unsigned safe_connections(const CheckedServer& checked, unsigned most) {
    return std::min(checked.server->setup().profile.load.connections, most);
}

double cpu_ns_per_request(const CheckedServer& server, ExtraLoad& load, const loadgen::Burst& burst) {
    const double before = server.cpu_ns();
    const double requests = load.run(burst);
    return requests > 0 ? (server.cpu_ns() - before) / requests : 0;
}

bool keeps_connections(const CheckedServer& checked) {
    return layerbench::keeps_connections(checked.server->subject());
}

void mark_unavailable(CheckedServer& server, CheckStep step, const std::string& reason) {
    for (const Metric metric : Metric::all()) {
        if (metric.is_check() && metric->checking.step == step)
            server.series[metric] = {.unavailable = reason};
    }
}

/// One server under connections that each carry a single request.
struct Churned {
    std::vector<double> cpu_ns;
    std::vector<double> connections;  ///< So far.
    std::vector<double> resident_bytes;
    std::vector<double> descriptors;
    std::vector<double> threads;
    std::string failure;
    bool forks = false;  ///< A process for each connection.

    // A server with a small pool has room for only one of the two loads at a time.
    void take_round(const CheckedServer& server, const loadgen::Burst& burst) {
        double on_kept = 0;
        if (keeps_connections(server)) {
            ExtraLoad kept{*server.server, safe_connections(server, 8), 0};
            const std::size_t processes = server.server->tree().processes().size();
            kept.run({.volleys = 1});
            forks = forks || server.server->tree().processes().size() >= processes + kept.connections();
            on_kept = cpu_ns_per_request(server, kept, burst);
            failure = kept.failure();
        }
        ExtraLoad fresh{*server.server, safe_connections(server, 8), 1};
        cpu_ns.push_back(cpu_ns_per_request(server, fresh, burst) - on_kept);
        if (failure.empty()) failure = fresh.failure();
        connections.push_back((connections.empty() ? 0 : connections.back()) +
                              fresh.connections() * (burst.volleys + (keeps_connections(server) ? 1 : 0)));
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

/// Connections that have each had one request, and then sit idle.
struct Crowd {
    std::deque<ExtraLoad> batches;
    unsigned open = 0;
    CheckSeries bytes_each;

    /// Stops short of `wanted` where the server refuses more, or closes old ones to make room, or is slow to
    /// take them.
    void gather(const CheckedServer& server, unsigned wanted) {
        // The first ones may fit into memory that the server had to spare.
        unsigned open_at_mark = 0;
        double bytes_at_mark = 0;
        const double bytes_at_start = server.footprint().resident_bytes;
        const auto deadline = Clock::now() + 1500ms;
        while (open < wanted) {
            ExtraLoad& batch = batches.emplace_back(*server.server, idle_batch, 0);
            batch.run({.volleys = 1});
            const unsigned before = std::exchange(open, 0);
            for (ExtraLoad& each : batches) open += each.still_open();
            if (open < before + idle_batch) break;
            const double bytes = server.footprint().resident_bytes;
            if (open_at_mark == 0 || open <= fewest_idle_connections) {
                open_at_mark = open;
                bytes_at_mark = bytes;
            } else {
                bytes_each.values = {(bytes - bytes_at_mark) / (open - open_at_mark)};
                if (bytes > bytes_at_start + most_growth_bytes || Clock::now() > deadline) break;
            }
        }
        if (!bytes_each.values.empty()) return;
        bytes_each.unavailable = fmt::format("it did not hold {} idle connections, opened {} at a time",
                                             idle_batch * batches.size(), idle_batch);
    }
};

/// As many as this process has descriptors for.
unsigned affordable_crowd(std::size_t servers, bool brief) {
    const std::uint64_t limit = raise_descriptor_limit();
    const std::uint64_t spare = limit > 400 ? (limit - 400) / servers : 0;
    return static_cast<unsigned>(std::min<std::uint64_t>(brief ? 400 : idle_connections, spare));
}

}  // namespace

void churn(CheckedServers& servers, const StepPlan& plan) {
    std::vector<Churned> all(servers.size());
    loadgen::Burst burst = plan.volleys_for(0s);
    const Duration portion = plan.brief ? 5ms : 30ms;
    for (std::size_t round = 0; round <= (plan.brief      ? 5
                                          : plan.confirms ? 3 * churn_rounds
                                                          : churn_rounds);
         ++round) {
        Duration slowest{1};
        in_turn(servers, round, [&](std::size_t place) {
            const auto began = Clock::now();
            if (!all[place].must_stop()) all[place].take_round(servers[place], burst);
            slowest = std::max(slowest, Clock::now() - began);
        });
        const double that_fit = burst.volleys * seconds(portion) / seconds(slowest);
        burst.volleys = static_cast<unsigned>(std::clamp(that_fit, 1.0, 50.0));
    }
    in_turn(servers, 0, [&](std::size_t place) {
        const Churned& seen = all[place];
        auto& series = servers[place].series;
        if (!seen.failure.empty())
            mark_unavailable(servers[place], CheckStep::churn, "under short connections it " + seen.failure);
        series[Metric::short_connection_failures] = {{seen.failure.empty() ? 0.0 : 1.0}};
        if (!seen.failure.empty()) return;
        series[Metric::retained_bytes_per_connection] =
            growth_in_second_half(seen.resident_bytes, seen.connections, least_growth_bytes);
        series[Metric::retained_descriptors_per_connection] =
            growth_in_second_half(seen.descriptors, seen.connections, 8);
        series[Metric::retained_threads_per_connection] =
            growth_in_second_half(seen.threads, seen.connections, 8);
        series[Metric::cpu_ns_per_connection] =
            seen.forks ? CheckSeries{.unavailable =
                                         "it forks for each connection, and the CPU time of ended processes "
                                         "is too coarse"}
            : keeps_connections(servers[place])
                ? CheckSeries{{seen.cpu_ns.begin() + 1, seen.cpu_ns.end()}}
                : CheckSeries{.unavailable = "it closes every connection, so its CPU/request holds this"};
    });
}

void crowd(CheckedServers& servers, const StepPlan& plan) {
    std::deque<ExtraLoad> loads;
    for (CheckedServer& each : servers) loads.emplace_back(*each.server, safe_connections(each, 64), 0);
    const auto time_requests = [&] {
        std::vector<std::vector<double>> cpu_ns(servers.size());
        if (plan.brief) return cpu_ns;
        for (ExtraLoad& load : loads) load.run(plan.volleys_for(4ms));
        for (std::size_t round = 0; round < crowd_rounds; ++round) {
            for (auto& own : cpu_ns) own.push_back(0);
            for (std::size_t portion = 0; portion < (plan.loaded_latency < 4ms ? 4U : 1U); ++portion) {
                in_turn(servers, round + portion, [&](std::size_t place) {
                    const double mean =
                        cpu_ns_per_request(servers[place], loads[place], plan.volleys_for(3ms));
                    cpu_ns[place].back() += (mean - cpu_ns[place].back()) / static_cast<double>(portion + 1);
                });
            }
        }
        return cpu_ns;
    };
    const auto before = time_requests();
    const unsigned wanted = affordable_crowd(servers.size(), plan.brief);
    std::deque<Crowd> crowds(servers.size());
    in_turn(servers, 0, [&](std::size_t place) {
        if (keeps_connections(servers[place])) crowds[place].gather(servers[place], wanted);
    });
    const auto after = time_requests();
    const unsigned fewest = std::ranges::min_element(crowds, {}, &Crowd::open)->open;
    const unsigned most = std::ranges::max_element(crowds, {}, &Crowd::open)->open;
    const bool are_alike = fewest >= fewest_idle_connections && fewest >= most * 3 / 4;

    in_turn(servers, 0, [&](std::size_t place) {
        CheckedServer& each = servers[place];
        if (!keeps_connections(each))
            return mark_unavailable(each, CheckStep::crowd, "it keeps no connection open");
        if (wanted < 2 * fewest_idle_connections)
            return mark_unavailable(each, CheckStep::crowd, "too few files may be open: raise ulimit -n");
        const unsigned tried = idle_batch * static_cast<unsigned>(crowds[place].batches.size());
        const double refused = crowds[place].open < tried ? wanted - std::min(wanted, crowds[place].open) : 0;
        each.series[Metric::idle_connections_refused] = {{refused}};
        each.series[Metric::resident_bytes_per_connection] = crowds[place].bytes_each;
        each.series[Metric::crowded_cpu_ns_per_request] =
            !loads[place].failure().empty() ? CheckSeries{.unavailable = "it " + loads[place].failure()}
            : !are_alike
                ? CheckSeries{.unavailable = fmt::format("a side held only {} idle connections", fewest)}
                : CheckSeries{after[place], {before[place]}};
    });
}

}  // namespace layerbench
