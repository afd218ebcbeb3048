#include "harness/measure/rotations/route_meter.hpp"

#include "harness/analysis/latency.hpp"

namespace layerbench {

std::vector<RouteReading> readings_under_load(const std::vector<loadgen::RouteTally>& routes) {
    std::vector<RouteReading> all;
    for (const loadgen::RouteTally& route : routes) {
        Readings& readings = all.emplace_back(RouteReading{route.requests}).readings;
        if (route.latency.count() > 0) readings[Metric::latency_p50_us] = *in_us(route.latency.quantile(0.5));
        if (route.latency.count() >= fewest_samples_for(0.99))
            readings[Metric::latency_p99_us] = *in_us(route.latency.quantile(0.99));
    }
    return all;
}

void RouteMeter::measure(unsigned entry, std::uint64_t seed, const Run& run, const ReadCpu& read_cpu) {
    unsigned end = entry + 1;
    while (end < routes_.size() && plan_.route_batches[end] == 0) ++end;
    // A visit that a burst leaves unfinished goes on in the next, unless it met an expected failure.
    loadgen::Burst batch{
        .requests = plan_.route_batches[entry], .entry = entry, .seed = seed, .spin = plan_.polls};
    auto before = read_cpu();
    for (unsigned route = entry; route < end && batch.requests > 0; ++route) {
        const LoadReport report = run(batch);
        const auto after = read_cpu();
        if (before && after) {
            routes_[route].requests += report.requests;
            routes_[route].cpu += *after - *before;
        }
        before = after;
        batch.requests = report.requests - report.failures;
        batch.seed.reset();
    }
    for (unsigned route = entry; route < end; ++route) {
        const LoadReport report = run({.requests = 1, .entry = entry, .spin = plan_.polls});
        routes_[route].latency.record(report.latency.max(), report.latency.count());
        if (report.failures > 0) break;
    }
}

void RouteMeter::add_to(std::vector<RouteReading>& readings) const {
    readings.resize(routes_.size());
    for (std::size_t route = 0; route < routes_.size(); ++route) {
        const Alone& alone = routes_[route];
        Readings& own = readings[route].readings;
        if (alone.cpu > 0s)
            own[Metric::cpu_ns_per_request] = in_ns(alone.cpu) / static_cast<double>(alone.requests);
        if (const auto latency = in_us(alone.latency.quantile(0.5)))
            own[Metric::unloaded_latency_p50_us] = *latency;
    }
}

}  // namespace layerbench
