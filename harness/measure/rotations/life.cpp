#include "harness/measure/rotations/life.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/latency.hpp"

namespace layerbench {

Life::Life(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed)
    : servers_{servers},
      plan_{plan},
      load_{servers.front().server().setup().profile.load},
      seed_{seed},
      requests_{1},
      latencies_(servers.size()),
      quota_{servers.front().server().setup().cpus.all().size()} {
    for (const RotatedServer& each : servers)
        slowest_total_ = std::max(slowest_total_, each.server().subject().traits.between_replies);
}

Life::~Life() {
    for (RotatedServer& each : servers_) each.disconnect();
}

std::vector<Spent> Life::take_slices() {
    if (slices_ % plan_.slices_per_connection == 0) {
        if (slices_ > 0) look_for_lost_processes();
        processes_.clear();
        for (RotatedServer& each : servers_) each.connect(load_.connections, plan_);
        for (const RotatedServer& each : servers_) processes_.push_back(each.server().tree().processes());
    }
    const std::uint64_t seed = loadgen::seed_for(seed_, slices_);
    const loadgen::Burst burst{.requests = requests_in_slice(),
                               .whole_visits = true,
                               .seed = seed,
                               .spin = plan_.polls,
                               .samples = loadgen::Samples::few};
    std::vector<Spent> slices(servers_.size());
    Duration slowest{0};
    for (std::size_t i = 0; i < servers_.size(); ++i) {
        const std::size_t place = slices_ % 2 == 0 ? i : servers_.size() - 1 - i;
        quota_.begin_burst();
        slices[place] = servers_[place].measure(burst);
        drop_times_if_throttled(slices[place].report);
        slowest = std::max(slowest, slices[place].report.elapsed);
        plan_.rate_slice_ms > 0 ? take_at_rate(place, seed) : add_latencies(place, slices[place].report);
    }
    ++slices_;
    slowest_total_ += slowest;
    requests_ += burst.requests;
    keep_costs(slices);
    keep_latencies(std::nullopt);
    for (std::size_t route = 0; route < plan_.route_batches.size(); ++route) keep_latencies(route);
    return slices;
}

void Life::look_for_lost_processes() {
    for (std::size_t place = 0; place < processes_.size(); ++place)
        servers_[place].server().look_for_lost(processes_[place]);
}

/// As many for each connection, since replies that wait come in waves.
std::uint64_t Life::requests_in_slice() const {
    const std::uint64_t at_once = load_.requests_at_once();
    const Duration time = quota_.fitted(from_ms(plan_.slice_ms));
    const double that_fit = in_ms(time) / in_ms(slowest_total_) * static_cast<double>(requests_);
    return at_once * std::max<std::uint64_t>(std::llround(that_fit / static_cast<double>(at_once)), 1);
}

void Life::take_at_rate(std::size_t place, std::uint64_t seed) {
    const Duration time =
        std::max(quota_.fitted(from_ms(plan_.rate_slice_ms)), from_seconds(2 / load_.rate.value()));
    loadgen::Burst burst = offered_burst(load_, time, seed);
    burst.seed = seed;
    burst.spin = plan_.polls;
    quota_.begin_burst();
    LoadReport report = servers_[place].run(burst);
    drop_times_if_throttled(report);
    if (report.unsent * 20 > report.requests) ++servers_[place].samples().slices_behind;
    add_latencies(place, report);
}

/// Its CPU time is still good.
void Life::drop_times_if_throttled(LoadReport& report) {
    if (!quota_.has_throttled_burst()) return;
    report.steady_rate = 0;
    report.unsent = 0;
    report.latency = {};
    for (loadgen::RouteTally& route : report.routes) route.latency = loadgen::Histogram::coarse();
    servers_.front().server().problems().note(ProblemCode::contaminated, {},
                                              "A cgroup's CPU quota stopped us in some slices, so their "
                                              "req/s and latencies were dropped. Give whole "
                                              "CPUs in place of a quota, as with Docker's --cpuset-cpus.");
}

void Life::add_latencies(std::size_t place, const LoadReport& report) {
    latencies_[place].all.merge(report.latency);
    merge_routes(latencies_[place].routes, report.routes);
}

void Life::keep_costs(const std::vector<Spent>& slices) {
    std::vector<std::optional<double>> cpu_ns;
    std::vector<std::optional<double>> rates;
    for (std::size_t place = 0; place < slices.size(); ++place) {
        const Spent& slice = slices[place];
        const auto requests = static_cast<double>(slice.report.requests);
        cpu_ns.push_back(slice.cpu_ns ? std::optional{*slice.cpu_ns / requests} : std::nullopt);
        rates.emplace_back(slice.report.steady_rate);
        RotationSamples& samples = servers_[place].samples();
        ++samples.slices;
        samples.client_bound_slices += slice.report.client_bound ? 1 : 0;
        samples.loaded_requests += slice.report.requests;
        for (const auto& [name, ns] : slice.dependency_cpu_ns) samples.dependency_cpu_ns[name] += ns;
    }
    add_readings(servers_, Metric::sustained_cpu_ns_per_request, cpu_ns);
    add_readings(servers_, Metric::requests_per_second, rates);
}

/// Slices are put together until each server has had enough replies for a p99. Until it first has, there is
/// only a median.
void Life::keep_latencies(std::optional<std::size_t> route) {
    std::vector<loadgen::Histogram*> histograms;
    for (Latencies& own : latencies_) histograms.push_back(route ? &own.routes.at(*route).latency : &own.all);
    const auto keep = [&](Metric metric) {
        std::vector<std::optional<double>> readings;
        readings.reserve(histograms.size());
        for (const auto* own : histograms) readings.push_back(in_us(own->quantile(metric->percentile)));
        add_readings(servers_, metric, readings, route);
    };
    keep(Metric::latency_p50_us);
    const auto has_enough = [](const auto* own) { return own->count() >= fewest_samples_for(0.99); };
    if (!std::ranges::all_of(histograms, has_enough)) return;
    keep(Metric::latency_p99_us);
    for (auto* own : histograms) *own = route ? loadgen::Histogram::coarse() : loadgen::Histogram{};
}

}  // namespace layerbench
