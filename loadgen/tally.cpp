#include "loadgen/tally.hpp"

#include <algorithm>

namespace layerbench::loadgen {

void merge_routes(std::vector<RouteTally>& routes, const std::vector<RouteTally>& part) {
    routes.resize(std::max(routes.size(), part.size()));
    for (std::size_t route = 0; route < part.size(); ++route) {
        routes[route].requests += part[route].requests;
        routes[route].resent += part[route].resent;
        routes[route].latency.merge(part[route].latency);
    }
}

void Tally::merge(Tally part) {
    merge_routes(routes, part.routes);
    std::ranges::move(part.secrets, std::back_inserter(secrets));
    requests += part.requests;
    failures += part.failures;
    good_latency.merge(part.good_latency);
    bytes += part.bytes;
    reconnects += part.reconnects;
    replies_before_ends += part.replies_before_ends;
    may_have_timed_out = may_have_timed_out || part.may_have_timed_out;
    resent += part.resent;
    dropped += part.dropped;
    tls_records += part.tls_records;
    resumed += part.resumed;
    std::ranges::move(part.samples, std::back_inserter(samples));
    served_connections += part.served_connections;
    elapsed = std::max(elapsed, part.elapsed);
    steady_rate += part.steady_rate;
    was_starved = was_starved || part.was_starved;
    cpu += part.cpu;
    latency.merge(part.latency);
    lateness.merge(part.lateness);
    second_half.merge(part.second_half);
    late += part.late;
    unsent += part.unsent;
    if (!fault) fault = std::move(part.fault);
}

}  // namespace layerbench::loadgen
