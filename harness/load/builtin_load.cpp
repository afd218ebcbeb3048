#include "harness/load/builtin_load.hpp"

#include <fmt/format.h>

#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

loadgen::Workload workload_for(const Server& server, Connections connections) {
    loadgen::Workload workload = server.workload();
    if (connections != Connections::all) workload.connections = workload.pipeline = 1;
    if (connections == Connections::one_kept) workload.requests_per_connection = 0;
    if (connections == Connections::one_new_each_time) workload.requests_per_connection = 1;
    return workload;
}

/// A close can cross a request on the wire by no fault of the server's. That is worth a word only where
/// repeating the request may do its work twice.
void note_resent(const loadgen::Tally& tally, Server& server) {
    const std::string& method = server.setup().profile.request.method;
    const bool is_idempotent = method != "POST" && method != "PATCH";
    if (is_idempotent ? tally.dropped == 0 : tally.resent == 0) return;
    server.note(
        ProblemCode::resent,
        fmt::format(
            "It closed connections without warning, with requests unanswered. Those were sent again{}. "
            "If it means to close, have it send Connection: close with its last reply.",
            is_idempotent ? "" : ", so a " + method + " may have been carried out twice"));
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
