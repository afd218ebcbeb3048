#include "harness/measure/rotations/refusals.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/wire.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/fetch.hpp"

namespace layerbench {
namespace {

constexpr unsigned tries_of_request = 3;
constexpr Duration time_for_side = 3s;

/// One of the profile's requests, from someone who has no right to it.
struct Stranger {
    const char* how;
    unsigned entry;
    const loadgen::Scenario* scenario;
    int status_in_base = 0;
};

/// Returns whether it had any. A password is left alone, since wrong ones may lock its account.
bool forge_tokens(RequestSpec& request) {
    bool has_any = false;
    for (loadgen::Header& header : request.headers) {
        if (sense_of(header.name) != NameSense::secret || lowered(header.value).starts_with("basic "))
            continue;
        header.value += '0';
        has_any = true;
    }
    return has_any;
}

/// Of a visit's first reply, if every try gets the same. Otherwise 0.
int steady_status(Server& server, const loadgen::Scenario& scenario, unsigned entry) {
    loadgen::Workload workload = server.workload();
    workload.scenario = scenario;
    workload.scenario.events = server.subject().events;
    int status = 0;
    for (unsigned input = 0; input < tries_of_request; ++input) {
        loadgen::Fetcher fetcher{server.endpoint(), workload};
        if (fetcher.log_in().first_fault(workload.scenario)) return 0;
        const std::vector<loadgen::Fetched> replies = fetcher.visit(entry, input).replies;
        throw_if_interrupted();
        if (replies.empty() || (input > 0 && replies.front().reply.status != status)) return 0;
        status = replies.front().reply.status;
    }
    return status;
}

bool is_success(int status) {
    return status / 100 == 2;
}

/// Those that it turns away, or sends to a login page, while it serves the same request to its owner.
std::vector<Stranger> refused_by(Server& server, const std::vector<Stranger>& strangers) {
    const loadgen::Scenario& usual = server.setup().scenario;
    const auto end = Clock::now() + time_for_side;
    std::vector<Stranger> refused;
    for (Stranger stranger : strangers) {
        if (Clock::now() > end) break;
        const int status = stranger.status_in_base =
            steady_status(server, *stranger.scenario, stranger.entry);
        const bool is_refusal = status == 401 || status == 403 || status == 302 || status == 303;
        if (is_refusal && !usual.routes[stranger.entry].expectation.is_failure(status) &&
            is_success(steady_status(server, usual, stranger.entry)))
            refused.push_back(stranger);
    }
    return refused;
}

}  // namespace

std::optional<std::string> stranger_whom_head_serves(Launcher& launcher, const Subject& base,
                                                     const Subject& head) {
    const Setup& setup = launcher.setup();
    if (base.spec.running_at || head.spec.running_at) return std::nullopt;
    loadgen::Scenario forged;
    loadgen::Scenario logged_out = setup.scenario;
    logged_out.routes.resize(logged_out.mix_size());
    Traffic traffic = setup.traffic;
    std::vector<Stranger> strangers;
    for (const unsigned entry : setup.scenario.entries()) {
        if (forge_tokens(traffic.routes[entry].request))
            strangers.push_back({"with a forged token", entry, &forged});
        if (setup.scenario.has_login()) strangers.push_back({"without a login", entry, &logged_out});
    }
    if (strangers.empty()) return std::nullopt;
    Secrets secrets = launcher.problems().secrets();
    forged = to_wire(traffic, secrets);

    const std::vector<Stranger> refused = refused_by(*launcher.start(base), strangers);
    if (refused.empty()) return std::nullopt;
    const auto server = launcher.start(head);
    const auto end = Clock::now() + 2 * time_for_side;
    for (const Stranger& stranger : refused) {
        if (Clock::now() > end) break;
        const int status = steady_status(*server, *stranger.scenario, stranger.entry);
        server->check_alive();
        if (!is_success(status)) continue;
        const RequestSpec& request = traffic.routes[stranger.entry].request;
        return fmt::format("{} {:.200} {}: it gets status {}, and {} from base", request.method,
                           secrets.quote(request.path), stranger.how, status, stranger.status_in_base);
    }
    return std::nullopt;
}

}  // namespace layerbench
