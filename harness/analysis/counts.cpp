#include "harness/analysis/counts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/analysis/pairs.hpp"

namespace layerbench {
namespace {

double count_in(const Window& window, const std::string& name) {
    const auto found = window.counts.find(name);
    return found == window.counts.end() ? 0 : found->second;
}

bool is_whole_and_even(const CountSamples& samples, const std::string& name) {
    const double first = count_in(samples.windows.front(), name);
    return std::fmod(first, samples.requests) == 0 &&
           std::ranges::all_of(samples.windows,
                               [&](const Window& window) { return count_in(window, name) == first; });
}

Figure mean_and_spread(const CountSamples& samples, const std::string& name, double background_per_second) {
    std::vector<double> counts;
    counts.reserve(samples.windows.size());
    for (const Window& window : samples.windows)
        counts.push_back(count_in(window, name) - background_per_second * window.seconds);
    const auto [min, max] = std::ranges::minmax(counts);
    const double mean =
        std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size());
    const auto each = [&](double count) { return std::max(0.0, count / samples.requests); };
    return {.value = each(mean), .min = each(min), .max = each(max), .method = Method::counts};
}

/// The mean and spread over the windows, less what the server does when idle.
Figure per_request(const CountSamples& samples, const std::string& name, Tolerance tolerance) {
    Figure figure = mean_and_spread(samples, name, 0);
    const double allowed = std::max(tolerance.absolute, tolerance.relative * *figure.value);
    const double when_idle =
        samples.idle && !is_whole_and_even(samples, name) ? count_in(*samples.idle, name) : 0;
    if (when_idle <= allowed * samples.requests) {
        // So little is the cost of taking a reading, which each window paid once.
        for (auto* each : {&figure.value, &figure.min, &figure.max})
            **each = std::max(0.0, **each - when_idle / samples.requests);
        figure.steady = *figure.max - *figure.min <= allowed;
        return figure;
    }
    figure = mean_and_spread(samples, name, when_idle / samples.idle->seconds);
    figure.background = when_idle / samples.idle->seconds;
    figure.steady = false;
    return figure;
}

void note_unsteadiness(const std::string& server, const Figure& figure, std::vector<Problem>& problems) {
    if (figure.background) {
        problems.push_back({.code = ProblemCode::background_work,
                            .server = server,
                            .message =
                                "It also works while it has no requests. That work was measured apart and "
                                "taken out of the counts, which are therefore approximate (~)."});
    } else if (figure.steady == false) {
        problems.push_back({.code = ProblemCode::unsteady,
                            .server = server,
                            .message =
                                "Counts marked ~ differed between repeats, as with a cache or a growing "
                                "container. The mean is shown."});
    }
}

void summarize_counter(Counter counter, const CountSamples& samples, ServerResult& server,
                       std::vector<Problem>& problems) {
    const Totals seen = samples.windows.empty() ? Totals{} : samples.windows.back().counts;
    for (const Metric metric : Metric::all()) {
        if (!metric.is_count() || metric->counting.counter != counter) continue;
        const std::string key{metric->key};
        if (!samples.unavailable.empty()) {
            server.metrics[metric] = Figure::missing(samples.unavailable);
        } else if (seen.contains(key)) {
            server.metrics[metric] = per_request(samples, key, metric->counting.steady_within);
            if (!metric->detail) note_unsteadiness(server.name, server.metrics[metric], problems);
        }
    }
    if (counter != Counter::syscalls) return;
    for (const auto& [name, count] : seen) {
        const double value = *per_request(samples, name, {}).value;
        if (!Metric::find(name) && value > 0) server.syscalls[name] = value;
    }
}

}  // namespace

bool is_exact(const CountSamples& samples) {
    return std::ranges::all_of(samples.windows.back().counts,
                               [&](const auto& named) { return is_whole_and_even(samples, named.first); });
}

void summarize_counts(ServerResult& server, std::vector<Problem>& problems) {
    for (const auto& [metric, values] : server.repeats) {
        Figure& figure = server.metrics[metric] =
            spread_figure(values, metric.is_count() ? Method::counts : Method::turns, "it was never read");
        if (metric.is_count() && figure.value) figure.steady = figure.min == figure.max;
    }
    for (const auto& [counter, samples] : server.counts)
        summarize_counter(counter, samples, server, problems);
}

Contrasts count_differences(const Figures& base, const Figures& head) {
    Contrasts contrasts;
    for (const auto& [metric, before] : base) {
        if (!metric.is_count() || !head.contains(metric)) continue;
        const Figure& after = head.at(metric);
        if (before.value && after.value) {
            contrasts[metric] = {.difference = std::round((*after.value - *before.value) * 1e6) / 1e6,
                                 .method = Method::counts};
        } else {
            contrasts[metric].unavailable = before.value ? after.unavailable : before.unavailable;
        }
    }
    return contrasts;
}

void add_count_votes(const Figures& base, const Figures& head, Contrasts& contrasts) {
    for (auto& [metric, contrast] : contrasts) {
        if (!contrast.difference || metric->votes != Votes::always) continue;
        if (base.at(metric).steady != true || head.at(metric).steady != true) continue;
        const double change = *contrast.difference;
        if (change != 0 && std::abs(change) < metric->margin) continue;
        contrast.verdict = change > 0 ? Verdict::worse : change < 0 ? Verdict::better : Verdict::same;
    }
}

}  // namespace layerbench
