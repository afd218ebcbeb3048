#include "harness/analysis/ladder/layers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/ladder/own_steps.hpp"
#include "harness/analysis/rotations/timings.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

std::optional<double> value_for(const Run& run, std::string_view name, Metric metric) {
    const ServerResult* server = run.server(name);
    return server == nullptr ? std::nullopt : value_of(server->metrics, metric);
}

/// Half the width of a rung's interval, as a share of the ceiling.
double uncertainty_of(const Run& run, const std::string& name) {
    if (name.empty() || name == chosen_ceiling(run.conditions)) return 0;
    const auto interval = run.contrast(name, Metric::cpu_ns_per_request).interval();
    return interval ? (interval->high - interval->low) / 2 : INFINITY;
}

/// A rung's CPU per request in each rotation, as a share of the ceiling's.
std::vector<std::optional<double>> shares_of_ceiling(const Run& run, const std::string& name) {
    std::vector<std::optional<double>> shares;
    if (run.server(name) == nullptr) return shares;
    for (const auto& log : log_ratios(run, *run.server(chosen_ceiling(run.conditions)), *run.server(name),
                                      {Metric::cpu_ns_per_request}))
        shares.push_back(log ? std::optional{std::exp(log->centre)} : std::nullopt);
    return shares;
}

/// Half the width of a step's interval, as a share of the ceiling. The step is a difference within each
/// rotation, in which the ceiling's own noise cancels.
double uncertainty_of(const Run& run, const Rung& rung) {
    const auto upper = shares_of_ceiling(run, rung.name);
    const auto lower = shares_of_ceiling(run, rung.below);
    std::vector<double> steps;
    for (std::size_t i = 0; i < std::min(upper.size(), lower.size()); ++i) {
        if (upper[i] && lower[i]) steps.push_back(*upper[i] - *lower[i]);
    }
    if (steps.size() < fewest_to_trim)
        return std::hypot(uncertainty_of(run, rung.name), uncertainty_of(run, rung.below));
    return trimmed_mean(steps).half_width(two_sided_z(0.01)).value_or(INFINITY);
}

std::optional<Layer> step_of(const Run& run, const Rung& rung) {
    const auto cpu = [&](std::string_view name) { return value_for(run, name, Metric::cpu_ns_per_request); };
    const auto below = rung.below.empty() ? 0.0 : cpu(rung.below);
    if (!cpu(rung.name) || !below || !cpu(chosen_ceiling(run.conditions))) return std::nullopt;
    const double step = *cpu(rung.name) - *below;
    const double uncertainty = uncertainty_of(run, rung) * *cpu(chosen_ceiling(run.conditions));
    // A bundled rung does all that the one below it does, so a negative step is noise.
    Layer layer{rung.step, rung.is_users() ? step : std::max(0.0, step)};
    layer.resolved = rung.below.empty() || std::abs(layer.cpu_ns) > uncertainty;
    if (std::isfinite(uncertainty)) {
        layer.low_ns = std::min(step - uncertainty, layer.cpu_ns);
        layer.high_ns = std::max(step + uncertainty, layer.cpu_ns);
    }
    return layer;
}

/// The lowest step, as the kernel's part and Asio's. Nothing in a result that has no floor.
std::vector<Layer> parts_of_floor(const Run& run, const Rung& lowest) {
    const std::string floor = rung_names(RungRole::floor).front();
    auto kernel = step_of(run, {.name = floor, .step = "kernel"});
    if (!kernel) return {};
    // With the role of an own rung it may be negative, so that the two add up.
    const auto asio =
        step_of(run, {.name = lowest.name, .role = RungRole::own, .step = "Asio", .below = floor});
    for (const auto& [kind, share] : run.server(floor)->kernel_work)
        kernel->parts.push_back({kind, share * kernel->cpu_ns});
    sort_largest_first(kernel->parts, &Layer::cpu_ns);
    return {*kernel, asio.value()};
}

/// The one of a step's two rungs that pays for connections where the other does not. Null if they do alike.
const ServerResult* lone_reconnector(const Run& run, const Rung& rung) {
    const ServerResult* upper = run.server(rung.name);
    const ServerResult* lower = run.server(rung.below);
    if (upper == nullptr || lower == nullptr) return nullptr;
    const bool lower_does = !is_control(rung.below) && reconnects_often(*lower);
    return reconnects_often(*upper) == lower_does ? nullptr : lower_does ? lower : upper;
}

/// The share of a lone request's time for which the subject waits, beyond what the ceiling does.
std::optional<double> waiting_share(const Run& run) {
    const auto latency = value_for(run, subject_name(), Metric::unloaded_latency_p50_us);
    const auto ceiling_latency =
        value_for(run, ceiling_name(run.conditions.protocol), Metric::unloaded_latency_p50_us);
    const auto cpu = value_for(run, subject_name(), Metric::cpu_ns_per_request);
    const auto ceiling_cpu =
        value_for(run, ceiling_name(run.conditions.protocol), Metric::cpu_ns_per_request);
    if (!latency || !ceiling_latency || !cpu || !ceiling_cpu) return std::nullopt;
    return std::clamp((*latency - *ceiling_latency - (*cpu - *ceiling_cpu) / 1e3) / *latency, 0.0, 1.0);
}

}  // namespace

std::vector<Layer> layers_of(const Run& run) {
    std::vector<Layer> layers;
    for (const Rung& rung : rungs(run.conditions)) {
        if (rung.step.empty()) continue;
        std::optional<Layer> layer = step_of(run, rung);
        if (!layer && !rung.is_users()) return {};
        if (!layer || (rung.is_users() && lone_reconnector(run, rung) != nullptr)) continue;
        if (rung.below.empty()) layer->parts = parts_of_floor(run, rung);
        if (rung.is_users()) {
            layer->metrics = figures_of_step(run, rung);
            layer->why = why_of_step(run, rung);
        }
        layers.push_back(std::move(*layer));
    }
    return layers;
}

bool reconnects_often(const ServerSamples& server) {
    return server.requests_per_connection && *server.requests_per_connection < 200;
}

void note_what_cpu_misses(const Run& run, std::vector<Problem>& problems) {
    for (const Rung& rung : rungs(run.conditions)) {
        const ServerResult* closer = rung.is_users() ? lone_reconnector(run, rung) : nullptr;
        if (closer == nullptr) continue;
        add_problem(
            problems,
            {.code = ProblemCode::closes_connections,
             .server = closer->name,
             .message = fmt::format(
                 "It closes connections ({:.1f} requests per connection), and the rung next to it keeps "
                 "its own. Turn on keep-alive, or raise its limit, to see the step between them.",
                 *closer->requests_per_connection)});
    }
    const ServerResult& subject = *run.server(subject_name());
    if (const auto share = waiting_share(run); share > 0.5 && !reconnects_often(subject)) {
        problems.push_back(
            {.code = ProblemCode::mostly_waiting,
             .server = subject.name,
             .message = fmt::format(
                 "A lone request spends {:.0f}% of its time waiting, not on this server's CPU, so "
                 "CPU/request is not the whole story. hotspots --off-cpu shows what it waits for.",
                 *share * 100)});
    }
}

std::optional<std::string> rung_under_ceiling(const Run& run) {
    if (chosen_ceiling(run.conditions) != ceiling_name(run.conditions.protocol)) return std::nullopt;
    for (const Rung& rung : rungs(run.conditions)) {
        const auto interval = run.contrast(rung.name, Metric::cpu_ns_per_request).interval();
        if (rung.role == RungRole::reference && interval && interval->high < 0.95) return rung.name;
    }
    return std::nullopt;
}

void note_beaten_ceiling(const Run& run, std::vector<Problem>& problems) {
    const auto cheaper = rung_under_ceiling(run);
    if (!cheaper) return;
    const std::string& ceiling = ceiling_name(run.conditions.protocol);
    problems.push_back(
        {.code = ProblemCode::ceiling_beaten,
         .server = ceiling,
         .message =
             fmt::format("{0} is cheaper than {1}, so {1} is no ceiling for this load: compare app with {0}.",
                         *cheaper, ceiling)});
}

}  // namespace layerbench
