#include "loadgen/tally.hpp"

#include <algorithm>

namespace layerbench::loadgen {

void Tally::merge(Tally part) {
    requests += part.requests;
    failures += part.failures;
    good_latency.merge(part.good_latency);
    bytes += part.bytes;
    reconnects += part.reconnects;
    resent += part.resent;
    dropped += part.dropped;
    std::ranges::move(part.samples, std::back_inserter(samples));
    served_connections += part.served_connections;
    elapsed = std::max(elapsed, part.elapsed);
    cpu += part.cpu;
    latency.merge(part.latency);
    late += part.late;
    unsent += part.unsent;
    if (!fault) fault = std::move(part.fault);
}

}  // namespace layerbench::loadgen
