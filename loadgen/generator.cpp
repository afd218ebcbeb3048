#include "loadgen/generator.hpp"

#include <algorithm>
#include <future>

#include "loadgen/worker.hpp"

namespace layerbench::loadgen {
namespace {

/// Part `index` of `total` split into `parts` that differ by one at most.
std::uint64_t share_of(std::uint64_t total, std::uint64_t parts, std::uint64_t index) {
    return total / parts + (index < total % parts ? 1 : 0);
}

void merge(Tally& into, Tally part) {
    into.requests += part.requests;
    into.failures += part.failures;
    into.good_latency.merge(part.good_latency);
    into.bytes += part.bytes;
    into.reconnects += part.reconnects;
    into.served_connections += part.served_connections;
    into.elapsed = std::max(into.elapsed, part.elapsed);
    into.cpu += part.cpu;
    into.latency.merge(part.latency);
    into.late += part.late;
    into.unsent += part.unsent;
    if (!into.fault) into.fault = std::move(part.fault);
}

}  // namespace

Generator::Generator(Endpoint endpoint, Workload workload)
    : endpoint_{std::move(endpoint)}, workload_{std::move(workload)} {
    const unsigned threads = std::min(workload_.threads, workload_.connections);
    for (unsigned i = 0; i < threads; ++i) {
        workers_.push_back(std::make_unique<Worker>(
            endpoint_, workload_, static_cast<unsigned>(share_of(workload_.connections, threads, i))));
    }
}

Generator::~Generator() = default;

Tally Generator::run(const Burst& burst) {
    const auto run_share = [&](std::size_t index) {
        Burst share = burst;
        share.requests = share_of(burst.requests, workers_.size(), index);
        if (share.rate)
            *share.rate *= static_cast<double>(workers_[index]->connections()) / workload_.connections;
        return workers_[index]->run(share);
    };
    std::vector<std::future<Tally>> others;
    for (std::size_t i = 1; i < workers_.size(); ++i)
        others.push_back(std::async(std::launch::async, run_share, i));
    Tally tally = run_share(0);
    for (auto& other : others) merge(tally, other.get());
    return tally;
}

}  // namespace layerbench::loadgen
