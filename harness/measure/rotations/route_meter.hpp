#pragma once

#include <functional>
#include <vector>

#include "harness/load/load_source.hpp"

namespace layerbench {

/// Each route's requests and latency under the load of a whole mix.
std::vector<RouteReading> readings_under_load(const std::vector<loadgen::RouteTally>& routes);

/// Sends one server the routes of a mix one at a time, since its CPU time cannot be divided among them
/// otherwise.
class RouteMeter {
public:
    using Run = std::function<LoadReport(const loadgen::Burst&)>;
    using ReadCpu = std::function<std::optional<Duration>()>;

    explicit RouteMeter(const PairPlan& plan) : plan_{plan}, routes_(plan.route_batches.size()) {}

    /// A batch of visits from this entry, step by step, for their CPU time. Then a single one, for its
    /// latency.
    void measure(unsigned entry, std::uint64_t seed, const Run& run, const ReadCpu& read_cpu);

    void add_to(std::vector<RouteReading>& readings) const;

private:
    struct Alone {
        std::uint64_t requests = 0;
        Duration cpu{0};
        loadgen::Histogram latency = loadgen::Histogram::coarse();
    };

    const PairPlan& plan_;
    std::vector<Alone> routes_;
};

}  // namespace layerbench
