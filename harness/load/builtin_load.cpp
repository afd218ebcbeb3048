#include "harness/load/builtin_load.hpp"

#include <fmt/format.h>

#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

loadgen::Workload workload_for(const Server& server, Connections connections) {
    loadgen::Workload workload = server.workload();
    if (connections == Connections::one) workload.connections = workload.pipeline = 1;
    return workload;
}

}  // namespace

BuiltinLoad::BuiltinLoad(Server& server, Connections connections)
    : server_{server}, generator_{server.endpoint(), workload_for(server, connections)} {}

LoadReport BuiltinLoad::run(const loadgen::Burst& burst) {
    LoadReport report = report_of(tally(burst));
    report.client_bound = is_saturated(report.cpu, report.elapsed, generator_.workload().threads,
                                       server_.setup().cpus.load.size());
    return report;
}

loadgen::Tally BuiltinLoad::tally(const loadgen::Burst& burst) {
    loadgen::Tally tally = generator_.run(burst);
    throw_if_interrupted();
    if (!tally.fault) return tally;
    const unsigned connections = generator_.workload().connections;
    std::string advice;
    if (tally.fault->kind == loadgen::Fault::Kind::stalled && tally.served_connections > 0 &&
        tally.served_connections < connections) {
        advice = fmt::format(
            "It served {0} of {1} connections, as a small thread pool does, or a server out of "
            "descriptors (ulimit -n). Raise its limit, or try --connections {0}.",
            tally.served_connections, connections);
    }
    server_.fail(*tally.fault, advice);
}

}  // namespace layerbench
