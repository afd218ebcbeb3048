#include "harness/measure/checks/extra_load.hpp"

#include <algorithm>

#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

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

}  // namespace

ExtraLoad::ExtraLoad(const CheckedServer& checked, unsigned connections, unsigned requests_per_connection,
                     bool resumes)
    : checked_{checked},
      generator_{checked.server->endpoint(),
                 extra_workload(*checked.server, connections, requests_per_connection, resumes)} {
    if (requests_per_connection == 0) generator_.open();
    const loadgen::Tally login = generator_.log_in();
    checked.server->secrets().add_captured(login.secrets);
    if (login.fault) failure_ = login.fault->detail;
}

double ExtraLoad::run(loadgen::Burst burst) {
    if (!failure_.empty()) return 0;
    burst.entry = generator_.workload().scenario.main_entry();
    const loadgen::Tally tally = generator_.run(burst);
    throw_if_interrupted();
    if (!tally.fault) return static_cast<double>(tally.requests);
    checked_.server->check_alive();
    failure_ = tally.fault->detail;
    return 0;
}

double ExtraLoad::cpu_ns_per_request(const loadgen::Burst& burst) {
    const double before = checked_.cpu_ns();
    const double requests = run(burst);
    return requests > 0 ? (checked_.cpu_ns() - before) / requests : 0;
}

unsigned ExtraLoad::still_open() {
    run({.requests = 0});
    return failure_.empty() ? generator_.open_connections() : 0;
}

}  // namespace layerbench
