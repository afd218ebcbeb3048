#include "harness/analysis/counts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/analysis/verdict.hpp"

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

void add_differences(const ServerResult& base, const ServerResult& head, Comparison& comparison) {
    for (const auto& [metric, before] : base.metrics) {
        if (!is_count(metric) || !head.metrics.contains(metric)) continue;
        const Figure& after = head.metrics.at(metric);
        Contrast& contrast = comparison.metrics[metric];
        if (before.value && after.value) {
            contrast = {.difference = std::round((*after.value - *before.value) * 1e6) / 1e6,
                        .method = Method::counts};
        } else {
            contrast.unavailable = before.value ? after.unavailable : before.unavailable;
        }
    }
}

}  // namespace

bool is_exact(const CountSamples& samples) {
    return std::ranges::all_of(samples.windows.back().counts,
                               [&](const auto& named) { return is_whole_and_even(samples, named.first); });
}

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

void add_count_steps(Run& run) {
    const ServerResult* beast = run.server("beast");
    for (const ServerResult& server : run.servers) {
        if (beast == nullptr || &server == beast) continue;
        if (run.comparison(server.name) == nullptr) run.comparisons.push_back({beast->name, server.name});
        add_differences(*beast, server, *std::ranges::find(run.comparisons, server.name, &Comparison::head));
    }
}

void weigh_counts(const ServerResult& base, const ServerResult& head, std::optional<Metric> decide_by,
                  Comparison& comparison) {
    add_differences(base, head, comparison);
    std::vector<Verdict> votes;
    for (const Metric metric : {Metric::allocations_per_request, Metric::syscalls_per_request}) {
        if (base.metrics.at(metric).steady != true || head.metrics.at(metric).steady != true) continue;
        Contrast& contrast = comparison.metrics.at(metric);
        // Something that happens once in many requests can fall unevenly into the two sides' windows.
        if (contrast.difference != 0 && std::abs(*contrast.difference) < 0.05) continue;
        contrast.verdict = contrast.difference > 0   ? Verdict::worse
                           : contrast.difference < 0 ? Verdict::better
                                                     : Verdict::same;
        votes.push_back(*contrast.verdict);
    }
    const auto decide = [&](Verdict verdict, Metric metric) {
        comparison.verdict = verdict;
        comparison.decided_by = metric;
    };
    if (comparison.verdict == Verdict::same && !votes.empty() && combine(votes) != Verdict::same) {
        const auto allocations =
            comparison.metrics.at(Metric::allocations_per_request).verdict.value_or(Verdict::same);
        decide(combine(votes),
               allocations != Verdict::same ? Metric::allocations_per_request : Metric::syscalls_per_request);
    }
    if (comparison.verdict == Verdict::mixed && decide_by && comparison.metrics.contains(*decide_by)) {
        const auto casting = comparison.metrics.at(*decide_by).verdict.value_or(Verdict::same);
        if (casting == Verdict::better || casting == Verdict::worse) decide(casting, *decide_by);
    }
}

}  // namespace layerbench
