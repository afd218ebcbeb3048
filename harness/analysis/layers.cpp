#include "harness/analysis/layers.hpp"

#include <algorithm>

namespace layerbench {
namespace {

std::optional<double> value_for(const Run& run, std::string_view name, Metric metric) {
    const ServerResult* server = run.server(name);
    return server == nullptr ? std::nullopt : value_of(server->metrics, metric);
}

bool differs_from_ceiling(const Run& run, std::string_view name) {
    const Comparison* comparison = run.comparison(name);
    if (comparison == nullptr || !comparison->metrics.contains(Metric::cpu_ns_per_request)) return false;
    const Contrast& cpu = comparison->metrics.at(Metric::cpu_ns_per_request);
    return cpu.low && cpu.high && (*cpu.low > 1 || *cpu.high < 1);
}

}  // namespace

std::vector<Layer> layers_of(const Run& run) {
    const auto cpu = [&](std::string_view name) { return value_for(run, name, Metric::cpu_ns_per_request); };
    const auto echo = cpu("echo");
    const auto preformatted = cpu("preformatted");
    const auto beast = cpu("beast");
    if (!echo || !preformatted || !beast) return {};
    std::vector<Layer> layers{{"kernel + Asio", *echo},
                              {"parser", *preformatted - *echo, *preformatted > *echo},
                              {"serializer", *beast - *preformatted,
                               *beast > *preformatted && differs_from_ceiling(run, "preformatted")}};
    const auto app = cpu("app");
    const bool app_differs = differs_from_ceiling(run, "app");
    if (app && !reconnects_often(*run.server("app")) && (*app >= *beast || !app_differs)) {
        layers.push_back({"app", *app - *beast, app_differs});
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
