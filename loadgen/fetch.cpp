#include "loadgen/fetch.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "loadgen/worker.hpp"

namespace layerbench::loadgen {
namespace {

/// With one request on one connection, a fault can be named more exactly than under load.
Fault for_lone_request(Fault fault, Duration timeout) {
    if (fault.kind == Fault::Kind::closed) fault.detail = "closed the connection without a reply";
    fault.detail = replace_all(fault.detail, "closed a connection", "closed the connection");
    if (fault.kind == Fault::Kind::surplus) fault.detail = "sent more bytes than its reply announced";
    if (fault.kind == Fault::Kind::stalled)
        fault.detail = fmt::format("gave no whole reply in {:g} s", seconds(timeout));
    return fault;
}

}  // namespace

std::variant<Fetched, Fault> fetch(const Endpoint& endpoint, Workload workload) {
    std::vector<Fetched> replies;
    workload.record = &replies;
    workload.scenario.expectation = {};
    const Tally tally = Worker{endpoint, workload, 1}.run({.requests = 1});
    if (!tally.fault && !replies.empty()) return std::move(replies.front());
    return for_lone_request(tally.fault.value_or(Fault{Fault::Kind::stalled}), workload.timeout);
}

}  // namespace layerbench::loadgen
