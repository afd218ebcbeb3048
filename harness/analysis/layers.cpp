#include "harness/analysis/layers.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench {
namespace {

std::optional<double> value_for(const Run& run, std::string_view name, Metric metric) {
    const ServerResult* server = run.server(name);
    return server == nullptr ? std::nullopt : value_of(server->metrics, metric);
}

/// Half the width of a rung's interval, as a share of the ceiling.
double uncertainty_of(const Run& run, std::string_view name) {
    const Comparison* comparison = run.comparison(name);
    if (comparison == nullptr || !comparison->metrics.contains(Metric::cpu_ns_per_request)) return INFINITY;
    const Contrast& cpu = comparison->metrics.at(Metric::cpu_ns_per_request);
    return cpu.low && cpu.high ? (*cpu.high - *cpu.low) / 2 : INFINITY;
}

}  // namespace

std::vector<Layer> layers_of(const Run& run) {
    const auto cpu = [&](std::string_view name) { return value_for(run, name, Metric::cpu_ns_per_request); };
    const auto echo = cpu("echo");
    const auto preformatted = cpu("preformatted");
    const auto beast = cpu("beast");
    if (!echo || !preformatted || !beast) return {};
    const auto step = [&](const char* name, double cpu_ns, double uncertainty) {
        return Layer{name, cpu_ns, std::abs(cpu_ns) > uncertainty * *beast};
    };
    std::vector<Layer> layers{
        {"kernel + Asio", *echo},
        step("parser", std::max(0.0, *preformatted - *echo),
             std::hypot(uncertainty_of(run, "echo"), uncertainty_of(run, "preformatted"))),
        step("serializer", std::max(0.0, *beast - *preformatted), uncertainty_of(run, "preformatted"))};
    if (const auto app = cpu("app"); app && !reconnects_often(*run.server("app"))) {
        const Layer own = step("app", *app - *beast, uncertainty_of(run, "app"));
        if (own.cpu_ns > 0 || !own.resolved) layers.push_back(own);
    }
    return layers;
}

bool reconnects_often(const ServerResult& server) {
    return server.requests_per_connection && *server.requests_per_connection < 200;
}

std::optional<double> waiting_share(const Run& run) {
    const auto latency = value_for(run, "app", Metric::unloaded_latency_p50_us);
    const auto ceiling_latency = value_for(run, "beast", Metric::unloaded_latency_p50_us);
    const auto cpu = value_for(run, "app", Metric::cpu_ns_per_request);
    const auto ceiling_cpu = value_for(run, "beast", Metric::cpu_ns_per_request);
    if (!latency || !ceiling_latency || !cpu || !ceiling_cpu) return std::nullopt;
    return std::clamp((*latency - *ceiling_latency - (*cpu - *ceiling_cpu) / 1e3) / *latency, 0.0, 1.0);
}

}  // namespace layerbench
