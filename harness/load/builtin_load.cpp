#include "harness/load/builtin_load.hpp"

#include <fmt/format.h>

#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

loadgen::Workload workload_for(Server& server, Connections connections) {
    loadgen::Workload workload =
        server.next_workload(connections == Connections::all ? server.setup().profile.load.connections : 1);
    if (connections != Connections::all) workload.narrow_to(1);
    if (connections == Connections::one_kept) workload.requests_per_connection = 0;
    if (connections == Connections::one_new_each_time) workload.requests_per_connection = 1;
    return workload;
}

loadgen::Workload workload_for(Server& server, unsigned connections) {
    loadgen::Workload workload = server.next_workload(connections);
    if (connections < workload.connections) workload.threads = 1;
    workload.connections = connections;
    return workload;
}

}  // namespace

BuiltinLoad::BuiltinLoad(Server& server, Connections connections)
    : server_{server}, generator_{server.endpoint(), workload_for(server, connections)} {
    if (connections == Connections::all) generator_.open();
    get_ready();
}

BuiltinLoad::BuiltinLoad(Server& server, unsigned connections)
    : server_{server}, generator_{server.endpoint(), workload_for(server, connections)} {
    generator_.open();
    get_ready();
}

void BuiltinLoad::get_ready() {
    if (server_.setup().scenario.has_login()) checked(generator_.log_in());
    if (server_.setup().link.has_handshake() || server_.link().tls) checked(generator_.run(opening_burst));
}

LoadReport BuiltinLoad::run(const loadgen::Burst& burst) {
    // A volley is too short to read /proc around, and is not meant to saturate anything.
    InterruptMeter& interrupts = server_.generator_interrupts();
    if (burst.volleys == 0) interrupts.start();
    LoadReport report = report_of(tally(burst));
    if (burst.volleys == 0) report.cpu = interrupts.with_interrupts(report.cpu);
    report.client_bound = is_saturated(report.cpu, report.elapsed, generator_.workload().threads,
                                       server_.setup().cpus.load.size());
    return report;
}

loadgen::Tally BuiltinLoad::tally(const loadgen::Burst& burst) {
    loadgen::Tally seen = checked(generator_.run(burst));
    look_for_connection_limit(seen, generator_.workload().connections, server_);
    return seen;
}

loadgen::Tally BuiltinLoad::checked(loadgen::Tally tally) {
    server_.secrets().add_captured(tally.secrets);
    throw_if_interrupted();
    if (!tally.fault) {
        note_resent(tally, server_);
        return tally;
    }
    const unsigned connections = generator_.workload().connections;
    std::string advice;
    if (tally.fault->kind == loadgen::Fault::Kind::stalled && tally.served_connections > 0 &&
        tally.served_connections < connections) {
        advice = fmt::format(
            "It served {0} of {1} connections, as a small thread pool does, or a server out of "
            "descriptors (ulimit -n) or with a short listen backlog. Raise its limit, or try --connections "
            "{0}.",
            tally.served_connections, connections);
    }
    server_.fail(*tally.fault, advice);
}

}  // namespace layerbench
