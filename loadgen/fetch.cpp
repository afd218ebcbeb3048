#include "loadgen/fetch.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"
#include "loadgen/worker.hpp"

namespace layerbench::loadgen {
namespace {

/// With one request on one connection, a fault can be named more exactly than under load.
Fault for_lone_request(Fault fault, const Workload& workload) {
    if (fault.kind == Fault::Kind::closed) fault.detail = "closed the connection without a reply";
    fault.detail = replace_all(fault.detail, "closed a connection", "closed the connection");
    if (fault.kind == Fault::Kind::surplus && workload.link.protocol == ProtocolKind::http1)
        fault.detail = "sent more bytes than its reply announced";
    if (fault.kind == Fault::Kind::stalled)
        fault.detail = fmt::format("gave no whole reply in {:g} s", seconds(workload.timeout));
    return fault;
}

}  // namespace

std::optional<Fault> Visit::first_fault(const Scenario& scenario) const {
    if (fault || replies.empty()) return fault;
    const Fetched& last = replies.back();
    auto wrong = check_reply(last.reply, scenario.routes[last.route].expectation);
    if (!wrong) return std::nullopt;
    wrong->request = last.request;
    wrong->route = last.route;
    return wrong;
}

Fetcher::Fetcher(Endpoint endpoint, Workload workload)
    : endpoint_{std::move(endpoint)}, workload_{std::move(workload)} {
    workload_.record = &replies_;
    workload_.narrow_to(1);
    worker_ = std::make_unique<Worker>(endpoint_, workload_);
}

Fetcher::~Fetcher() = default;

Visit Fetcher::log_in() {
    return workload_.scenario.has_login() ? take(worker_->log_in()) : Visit{};
}

Visit Fetcher::visit(unsigned entry, std::uint64_t seed) {
    Visit visit = take(worker_->run({.requests = 1, .whole_visits = true, .entry = entry, .seed = seed}));
    if (!visit.fault && !workload_.scenario.has_login()) worker_->hang_up();
    return visit;
}

Visit Fetcher::take(Tally tally) {
    if (!tally.fault && workload_.cancelled()) tally.fault = Fault{Fault::Kind::stalled};
    if (tally.fault) tally.fault = for_lone_request(*tally.fault, workload_);
    return {std::exchange(replies_, {}), std::move(tally.fault), std::move(tally.secrets)};
}

std::variant<Fetched, Fault> fetch(const Endpoint& endpoint, Workload workload) {
    Visit visit = Fetcher{endpoint, std::move(workload)}.visit(0, 0);
    if (visit.fault) return *visit.fault;
    return std::move(visit.replies.front());
}

}  // namespace layerbench::loadgen
