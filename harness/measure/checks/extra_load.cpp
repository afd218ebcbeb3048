#include "harness/measure/checks/extra_load.hpp"

#include <algorithm>

#include "harness/system/interrupt.hpp"

namespace layerbench {

loadgen::Workload extra_workload(Server& server, unsigned connections, unsigned requests_per_connection,
                                 bool resumes) {
    loadgen::Workload workload = server.next_workload(1);
    workload.shares_login = true;
    workload.narrow_to(connections);
    workload.threads = 1;
    if (workload.link.tls) workload.link.tls->resumption = resumes;
    workload.requests_per_connection = requests_per_connection;
    const Traits& traits = server.subject().traits;
    const Duration handshakes = traits.opening_cpu * connections / server.setup().profile.load.connections;
    workload.timeout = std::min<Duration>(
        workload.timeout,
        std::chrono::ceil<std::chrono::seconds>(1s + 4 * traits.slowest_reply + 2 * handshakes));
    return workload;
}

ExtraLoad::ExtraLoad(const CheckedServer& checked, loadgen::Workload workload, unsigned entry)
    : checked_{checked}, generator_{checked.server->endpoint(), std::move(workload)}, entry_{entry} {
    if (generator_.workload().requests_per_connection == 0) generator_.open();
    const loadgen::Tally login = generator_.log_in();
    checked.server->secrets().add_captured(login.secrets);
    fault_ = login.fault;
}

ExtraLoad::ExtraLoad(const CheckedServer& checked, unsigned connections, unsigned requests_per_connection,
                     bool resumes)
    : ExtraLoad{checked, extra_workload(*checked.server, connections, requests_per_connection, resumes),
                checked.server->setup().scenario.main_entry()} {}

double ExtraLoad::run(loadgen::Burst burst) {
    if (fault_) return 0;
    burst.entry = entry_;
    const loadgen::Tally tally = generator_.run(burst);
    throw_if_interrupted();
    fault_ = tally.fault;
    if (fault_) {
        checked_.server->check_alive();
        return 0;
    }
    const auto requests = static_cast<double>(tally.requests);
    bytes_per_reply_ = static_cast<double>(tally.bytes) / std::max(requests, 1.0);
    return requests;
}

double ExtraLoad::cpu_ns_per_request(const loadgen::Burst& burst) {
    const double before = checked_.cpu_ns();
    const double requests = run(burst);
    return requests > 0 ? (checked_.cpu_ns() - before) / requests : 0;
}

unsigned ExtraLoad::still_open() {
    run({.requests = 0});
    return fault_ ? 0 : generator_.open_connections();
}

}  // namespace layerbench
