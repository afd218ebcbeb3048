#include "harness/measure/connections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "harness/analysis/rotations/planning.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {

namespace {

/// A pool that grows on demand may fail to when many connections come at once, so it is kept near its core.
constexpr unsigned most_connections_for_a_pool = 8;

Duration longest_visit(const Traits& traits) {
    Duration longest = traits.unloaded_latency;
    for (const auto& [entry, time] : traits.visit_times) longest = std::max(longest, time);
    return longest;
}

/// New connections that each carry one request, all as one user.
class NewConnections {
public:
    NewConnections(Server& server, unsigned connections, Duration patience)
        : generator_{server.endpoint(), workload_for(server, connections, patience)},
          tally_{generator_.log_in()} {
        server.secrets().add_captured(tally_.secrets);
        if (!tally_.fault) {
            generator_.open();
            tally_ = generator_.run({.volleys = 1});
        }
        throw_if_interrupted();
        if (!tally_.fault) return;
        server.check_alive();
        if (tally_.fault->kind != loadgen::Fault::Kind::stalled) server.fail(*tally_.fault);
    }

    /// Its fault, if any, is that a reply did not come in time.
    [[nodiscard]] const loadgen::Tally& tally() const { return tally_; }

private:
    static loadgen::Workload workload_for(Server& server, unsigned connections, Duration patience) {
        loadgen::Workload workload = server.next_workload(1);
        workload.shares_login = true;
        workload.connections = connections;
        const Duration opening =
            server.subject().traits.connect_time * (server.link().has_handshake() ? connections : 1);
        workload.timeout = std::min(workload.timeout, patience + opening);
        return workload;
    }

    loadgen::Generator generator_;
    loadgen::Tally tally_;
};

}  // namespace

TooManyConnections TooManyConnections::of_pool(Server& server, unsigned served, unsigned connections) {
    const unsigned batch = (connections + 63) / 64;
    const Duration patience = good_time / 2 + 2 * batch * longest_visit(server.subject().traits);
    std::deque<NewConnections> open;
    unsigned held = 0;
    while (held < connections && !open.emplace_back(server, batch, patience).tally().fault) held += batch;
    const auto cpus = static_cast<unsigned>(server.setup().cpus.server.size());
    return {std::min(connections_for(served), std::max(most_connections_for_a_pool, cpus)),
            std::clamp(held, served, connections), held >= connections};
}

bool may_lower_connections(const Subject& subject, const LoadSpec& load) {
    return load.via.empty() && (!load.connections_given || subject.is_head);
}

loadgen::Tally try_connections(Server& server, unsigned connections) {
    const LoadSpec& load = server.setup().profile.load;
    const Duration visit = longest_visit(server.subject().traits);
    const Duration patience = load.connections_given ? load.timeout : std::max(good_time, 4 * visit);
    loadgen::Tally tally = NewConnections{server, connections, patience}.tally();
    if (!tally.fault) return tally;
    if (tally.was_starved) throw TooManyConnections::of_pool(server, tally.served_connections, connections);
    // Threads that share a CPU all finish late, although as many would have been in time one after another.
    const auto one_by_one = static_cast<unsigned>(std::min<Duration::rep>(patience / visit, connections / 2));
    const unsigned fewer = connections_for(std::max(tally.served_connections, one_by_one));
    const bool has_collapsed = visit * connections < patience / 4;
    throw TooManyConnections{fewer, has_collapsed ? std::optional{fewer} : std::nullopt, has_collapsed};
}

void note_fewer_connections(Launcher& launcher, const Subject& subject) {
    const LoadSpec& load = launcher.setup().profile.load;
    const auto held = subject.traits.connections_held;
    launcher.problems().note(
        ProblemCode::fewer_connections, subject.name,
        held ? fmt::format(
                   "It serves {} connections at once, and leaves others waiting, as a pool of threads does. "
                   "So the load has well under that, and not {}.",
                   *held, *load.connections_asked)
             : fmt::format("With {} connections its replies queue for too long, so the load has fewer. "
                           "--connections sets the number.",
                           *load.connections_asked));
}

}  // namespace layerbench
