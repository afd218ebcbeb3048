#include "harness/analysis/counts/counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/counts/counted_run.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

// Two processes differ in an unsteady count by more than one of them shows.
constexpr double least_unsteady_room = 1;
constexpr double least_unsteady_share = 0.05;

/// One figure for several whole runs: their median, with the spread between them.
Figure over_runs(const std::vector<Figure>& runs, Tolerance tolerance) {
    if (runs.size() == 1) return runs.front();
    const auto values_of = [&](std::optional<double> Figure::*member) {
        std::vector<double> values;
        values.reserve(runs.size());
        for (const Figure& run : runs) values.push_back((run.*member).value_or(*run.value));
        return values;
    };
    const auto [min, max] = std::ranges::minmax(values_of(&Figure::value));
    Figure figure{
        .value = median(values_of(&Figure::value)), .min = min, .max = max, .method = Method::counts};
    figure.steady = max - min <= std::max(tolerance.absolute, tolerance.relative * max) &&
                    std::ranges::all_of(runs, [](const Figure& run) { return run.steady == true; });
    for (const Figure& run : runs) figure.background = std::max(figure.background, run.background);
    const double at_least = median(values_of(&Figure::at_least));
    if (const double at_most = median(values_of(&Figure::at_most)); at_least < at_most) {
        figure.at_least = at_least;
        figure.at_most = at_most;
    }
    return figure;
}

/// A part that a run lacks was 0 in it.
Parts parts_over_runs(const std::vector<CountedRun>& runs, Metric metric) {
    std::map<std::string, std::vector<Figure>> by_name;
    std::size_t with_parts = 0;
    for (const CountedRun& run : runs) {
        if (!run.parts.contains(metric) && value_of(run.metrics, metric) != 0) continue;
        ++with_parts;
        if (!run.parts.contains(metric)) continue;
        for (const auto& [name, figure] : run.parts.at(metric)) by_name[name].push_back(figure);
    }
    Parts parts;
    for (auto& [name, figures] : by_name) {
        figures.resize(with_parts, {.value = 0, .min = 0, .max = 0, .steady = true});
        parts[name] = over_runs(figures, {});
    }
    return parts;
}

void summarize_counter(Counter counter, ServerResult& server) {
    std::vector<CountedRun> runs{summarize_run(counter, server.counts.at(counter))};
    if (server.recounts.contains(counter)) {
        for (const CountSamples& samples : server.recounts.at(counter))
            runs.push_back(summarize_run(counter, samples));
    }
    for (const auto& [metric, first] : runs.front().metrics) {
        std::vector<Figure> figures;
        for (const CountedRun& run : runs) {
            if (value_of(run.metrics, metric)) figures.push_back(run.metrics.at(metric));
        }
        server.metrics[metric] = first.value ? over_runs(figures, metric->counting.steady_within) : first;
        if (!metric->counting.parts_key.empty() && first.value)
            server.parts[metric] = parts_over_runs(runs, metric);
    }
    for (const CountedRun& run : runs) {
        if (server.sites.empty()) server.sites = run.sites;
    }
}

void summarize_counters(ServerResult& server) {
    for (const auto& [counter, samples] : server.counts) summarize_counter(counter, server);
    if (!server.parts.contains(Metric::syscalls_per_request)) return;
    for (const auto& [name, figure] : server.parts.at(Metric::syscalls_per_request)) {
        if (figure.value > 0) server.syscalls[name] = *figure.value;
    }
}

/// Each route is summed up as if it were a server of its own.
void summarize_routes(ServerResult& server) {
    std::vector<ServerResult> routes;
    for (const auto& [counter, samples] : server.counts) {
        routes.resize(std::max(routes.size(), samples.routes.size()));
        server.requests.resize(routes.size());
        for (std::size_t index = 0; index < samples.routes.size(); ++index) {
            routes[index].counts[counter] = samples.routes[index];
            server.requests[index].name = samples.routes[index].route;
        }
    }
    for (const auto& [counter, again] : server.recounts) {
        for (const CountSamples& samples : again) {
            for (std::size_t index = 0; index < std::min(routes.size(), samples.routes.size()); ++index)
                routes[index].recounts[counter].push_back(samples.routes[index]);
        }
    }
    for (std::size_t index = 0; index < routes.size(); ++index) {
        ServerResult& own = routes[index];
        summarize_counters(own);
        server.requests[index] = {
            server.requests[index].name, 0, own.metrics, own.syscalls, own.sites, own.parts};
        server.parts.clear();  // A mix's parts are budgeted route by route.
    }
}

void note_doubts_about_counts(const ServerResult& server, std::vector<Problem>& problems) {
    const auto note = [&](ProblemCode code, std::string message) {
        problems.push_back({.code = code, .server = server.name, .message = std::move(message)});
    };
    for (const auto& [counter, samples] : server.counts) {
        if (!samples.caveat.empty()) note(ProblemCode::partly_counted, samples.caveat);
    }
    for (const auto& [metric, figure] : server.metrics) {
        if (metric->detail) continue;
        if (figure.background)
            note(ProblemCode::background_work,
                 "It also works while it has no requests. What goes by the clock is left out of the counts.");
        if (figure.at_least) {
            note(ProblemCode::unattributed,
                 fmt::format("A request makes between {:.2f} and {:.2f} {}. The difference may be the work "
                             "of a timer, of other threads or of warming up, and could not be told apart.",
                             *figure.at_least, *figure.at_most, metric->label));
        } else if (figure.steady == false) {
            note(ProblemCode::unsteady, fmt::format("Its {} are not the same for every request, as with a "
                                                    "cache or work done in batches. The mean is given.",
                                                    metric->label));
        }
    }
    if (const auto more = contradiction_under_load(server.metrics)) {
        note(
            ProblemCode::load_differs,
            fmt::format("Under load a request makes {:.2f} allocations, against {:.2f} on one connection. {}",
                        *value_of(server.metrics, Metric::loaded_allocations_per_request),
                        *value_of(server.metrics, Metric::allocations_per_request),
                        *more > 0 ? "Something allocates only beside other requests, such as a pool that "
                                    "runs out, or too seldom for the windows to meet."
                                  : "Requests that come together share some of the work."));
    }
}

/// How far another process of the same program might be from this count. Three windows show only part of a
/// spread.
double room_of_count(const Figure& figure) {
    if (figure.steady == true) return 0;
    const double value = *figure.value;
    return std::max(least_unsteady_room, least_unsteady_share * value) +
           3 * (figure.max.value_or(value) - figure.min.value_or(value)) + figure.at_most.value_or(value) -
           figure.at_least.value_or(value);
}

}  // namespace

void summarize_counts(ServerResult& server, std::vector<Problem>& problems) {
    summarize_counters(server);
    summarize_routes(server);
    note_doubts_about_counts(server, problems);
}

std::optional<double> contradiction_under_load(const Figures& figures) {
    if (!value_of(figures, Metric::allocations_per_request) ||
        !value_of(figures, Metric::loaded_allocations_per_request))
        return std::nullopt;
    const Figure& alone = figures.at(Metric::allocations_per_request);
    const Figure& loaded = figures.at(Metric::loaded_allocations_per_request);
    const double room = room_under_load(*alone.value);
    const double more = *loaded.value - alone.at_most.value_or(*alone.value);
    if (more > room) return more;
    // A burst that the load's short windows missed is no contradiction.
    const double fewer = alone.at_least.value_or(*alone.value) - *loaded.value;
    return alone.steady == true && fewer > room ? std::optional{-fewer} : std::nullopt;
}

Contrasts count_differences(const Figures& base, const Figures& head) {
    Contrasts contrasts;
    for (const auto& [metric, before] : base) {
        if (!metric.is_count() || !head.contains(metric)) continue;
        const Figure& after = head.at(metric);
        if (before.value && after.value) {
            const double difference = std::round((*after.value - *before.value) * 1e3) / 1e3 + 0.0;
            contrasts[metric] = {.difference = difference, .method = Method::counts};
            const double room = std::max(room_of_count(before), room_of_count(after));
            if (room == 0 || std::abs(difference) > room + metric->margin)
                contrasts[metric].differences = {tidied(difference - room), tidied(difference + room)};
        } else {
            contrasts[metric].unavailable = before.value ? after.unavailable : before.unavailable;
        }
    }
    return contrasts;
}

}  // namespace layerbench
