#include "loadgen/tally.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench::loadgen {

Burst Burst::share(std::size_t parts, std::size_t index) const {
    Burst part = *this;
    if (rate) {
        const double due = std::max(0.0, std::ceil(*rate * seconds(time) - phase - 1e-6));
        part.requests = std::min(requests, static_cast<std::uint64_t>(due));
        part.rate = *rate / static_cast<double>(parts);
        part.phase = (static_cast<double>(index) + phase) / static_cast<double>(parts);
    }
    part.requests = share_of(part.requests, parts, index);
    return part;
}

void Tally::merge(Tally part) {
    requests += part.requests;
    failures += part.failures;
    good_latency.merge(part.good_latency);
    bytes += part.bytes;
    reconnects += part.reconnects;
    served_connections += part.served_connections;
    elapsed = std::max(elapsed, part.elapsed);
    cpu += part.cpu;
    latency.merge(part.latency);
    late += part.late;
    unsent += part.unsent;
    if (!fault) fault = std::move(part.fault);
}

}  // namespace layerbench::loadgen
