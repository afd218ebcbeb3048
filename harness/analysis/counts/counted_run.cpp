#include "harness/analysis/counts/counted_run.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/counts/attribution.hpp"
#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

/// Bounds that are closer than this are not worth a word.
constexpr double least_doubt = 0.05;

double count_in(const Window& window, const std::string& name) {
    const auto found = window.counts.find(name);
    return found == window.counts.end() ? 0 : found->second;
}

bool are_windows_equal(const CountSamples& samples, const std::string& name) {
    return std::ranges::all_of(samples.windows, [&](const Window& window) {
        return count_in(window, name) == count_in(samples.windows.front(), name);
    });
}

/// If the windows are equal, and whole for each request once a reading's cost is taken out: that cost.
/// It is nothing, or else what a window with no requests gave.
std::optional<double> exact_cost_of_reading(const CountSamples& samples, const std::string& name) {
    const double first = count_in(samples.windows.front(), name);
    if (!are_windows_equal(samples, name)) return std::nullopt;
    for (const double cost : {0.0, count_in(samples.idle.value_or(Window{}), name)}) {
        if (cost <= first && std::fmod(first - cost, samples.requests) == 0) return cost;
    }
    return std::nullopt;
}

Figure mean_and_spread(const std::vector<double>& counts) {
    const auto [min, max] = std::ranges::minmax(counts);
    return {.value = std::max(0.0, tidied(plain_mean(counts).centre)),
            .min = std::max(0.0, min),
            .max = std::max(0.0, max),
            .method = Method::counts};
}

/// The idle rate only bounds the clock's share, since a server may do its chores only when idle. What is
/// taken out is what a slower window added.
void take_out_background(const CountSamples& samples, const std::string& name, double allowed,
                         Figure& figure) {
    const double idle_rate = count_in(*samples.idle, name) / samples.idle->seconds;
    figure.background = idle_rate;
    const double when_slow = count_in(samples.slow.value_or(Window{}), name) / samples.requests;
    if (figure.steady == true && std::abs(when_slow - *figure.value) <= allowed) return;
    double time = 0;
    for (const Window& window : samples.windows)
        time += window.seconds / static_cast<double>(samples.windows.size());
    const double longer = samples.slow ? samples.slow->seconds - time : 0;
    const double rate =
        longer > 0 ? std::clamp((when_slow - *figure.value) * samples.requests / longer, 0.0, idle_rate) : 0;
    figure.at_most = figure.value;
    figure.at_least = std::clamp(*figure.value - idle_rate * time / samples.requests, 0.0, *figure.min);
    if (const double less = *figure.value - rate * time / samples.requests; less > 0)
        figure.value = std::max(less, *figure.at_least);
    figure.steady = false;
}

Figure from_windows(const CountSamples& samples, const std::string& name, Tolerance tolerance) {
    const double first = count_in(samples.windows.front(), name) / samples.requests;
    const double allowed = std::max(tolerance.absolute, tolerance.relative * first);
    const std::optional<double> exact_cost = exact_cost_of_reading(samples, name);
    const double when_idle = exact_cost.value_or(count_in(samples.idle.value_or(Window{}), name));
    // So little is the cost of taking a reading, which each window paid once.
    const bool is_reading = exact_cost || when_idle <= allowed * samples.requests;
    std::vector<double> counts;
    counts.reserve(samples.windows.size());
    for (const Window& window : samples.windows)
        counts.push_back((count_in(window, name) - (is_reading ? when_idle : 0)) / samples.requests);
    Figure figure = mean_and_spread(counts);
    figure.steady = *figure.max - *figure.min <= allowed;
    if (!is_reading) take_out_background(samples, name, allowed, figure);
    return figure;
}

/// Adds up the requests' share of some sources.
class SourceSum {
public:
    void add(const Source& source, const Attribution& part, unsigned requests_in_a_third, double weight = 1) {
        sum_.value += part.value * weight;
        sum_.at_least += part.at_least * weight;
        sum_.at_most += part.at_most * weight;
        sum_.background += part.background * weight;
        sum_.deferred = sum_.deferred || part.deferred;
        for (std::size_t i = 0; i < thirds_.size(); ++i)
            thirds_[i] +=
                (part.follows_thirds ? source.thirds.at(i) / requests_in_a_third : part.value) * weight;
    }

    [[nodiscard]] Figure figure() const {
        const auto [min, max] = std::minmax({thirds_[0], thirds_[1], thirds_[2], sum_.value});
        Figure figure{
            .value = tidied(sum_.value), .min = tidied(min), .max = tidied(max), .method = Method::counts};
        figure.steady = figure.min == figure.max && !sum_.deferred && sum_.at_least == sum_.at_most;
        if (sum_.background > 0) figure.background = sum_.background;
        if (sum_.at_most - sum_.at_least >= least_doubt) {
            figure.at_least = tidied(sum_.at_least);
            figure.at_most = tidied(sum_.at_most);
        }
        return figure;
    }

private:
    Attribution sum_;
    std::vector<double> thirds_{0, 0, 0};
};

void add_sources(Metric metric, const CountSamples& samples, CountedRun& run) {
    SourceSum all;
    SourceSum bytes;
    std::map<std::string, SourceSum> parts;
    SiteTally sites;
    const std::vector<Attribution> attributed = attribute(samples.sources, samples.spells);
    for (std::size_t i = 0; i < attributed.size(); ++i) {
        const Source& source = samples.sources[i];
        const Attribution& part = attributed[i];
        all.add(source, part, samples.requests);
        bytes.add(source, part, samples.requests, source.bytes_each);
        if (part.at_most == 0 || (source.name.empty() && !source.site)) continue;
        parts[source.site ? identity_of(*source.site) : source.name].add(source, part, samples.requests);
        if (source.site && part.value != 0) sites.add(*source.site, source.bytes_each, part.value);
    }
    Figure& figure = run.metrics[metric] = all.figure();
    if (figure.value == 0 && figure.at_most) figure.value = figure.at_most;
    // The windows' own totals are exact where nothing had to be taken out of them.
    if (metric == Metric::allocations_per_request && samples.spells.contains(SpellName::light))
        run.metrics[Metric::allocated_bytes_per_request] = bytes.figure();
    for (const auto& [name, sum] : parts) run.parts[metric][name] = sum.figure();
    run.sites = sites.per_request(1);
}

/// A timer's work falls into any window or none, so its share is taken from the count on one connection.
double unprompted_share(const CountSamples& samples) {
    double share = 0;
    for (const CountSamples& route : samples.routes)
        share += route.share.value_or(0) * unprompted_share(route);
    if (!samples.routes.empty()) return share;
    const std::vector<Attribution> attributed = attribute(samples.sources, samples.spells);
    for (std::size_t i = 0; i < attributed.size(); ++i)
        share += samples.sources[i].unprompted ? attributed[i].value : 0;
    return share;
}

/// A short window holds a rare route too often or too seldom. This is what its count then lacks, per request.
double lacking_from_mix(const CountSamples& mix, const Window& window) {
    double lacking = 0;
    for (std::size_t index = 0; index < std::min(mix.routes.size(), window.routes.size()); ++index) {
        const CountSamples& route = mix.routes[index];
        const double alone =
            value_of(summarize_run(Counter::allocations, route).metrics, Metric::allocations_per_request)
                .value_or(0);
        lacking += alone * (route.share.value_or(0) - window.routes[index] / window.requests.value_or(1));
    }
    return lacking;
}

void add_weighted(Figure& sum, const Figure& figure, double share) {
    if (!sum.value) sum = {.value = 0, .min = 0, .max = 0, .method = Method::counts, .steady = true};
    if (figure.at_least && !sum.at_least) sum.at_least = sum.at_most = sum.value;
    for (const auto member :
         {&Figure::value, &Figure::min, &Figure::max, &Figure::at_least, &Figure::at_most}) {
        if (sum.*member)
            sum.*member = tidied(*(sum.*member) + share * (figure.*member).value_or(*figure.value));
    }
    sum.steady = sum.steady == true && figure.steady == true;
    sum.background = std::max(sum.background, figure.background);
}

/// Each route's counts, weighted by its share.
CountedRun summarize_mix(Counter counter, const CountSamples& mix) {
    CountedRun run;
    SiteTally sites;
    for (const CountSamples& samples : mix.routes) {
        const double share = samples.share.value_or(0);
        const CountedRun route = summarize_run(counter, samples);
        for (const auto& [metric, figure] : route.metrics) {
            if (figure.value) add_weighted(run.metrics[metric], figure, share);
        }
        for (const auto& [metric, parts] : route.parts) {
            for (const auto& [name, figure] : parts) add_weighted(run.parts[metric][name], figure, share);
        }
        for (const Site& site : route.sites)
            sites.add(site, site.bytes_per_request / site.allocations_per_request,
                      site.allocations_per_request * share);
    }
    run.sites = sites.per_request(1);
    return run;
}

Figure under_load(const CountSamples& samples) {
    const double share = unprompted_share(samples);
    std::vector<double> counts;
    counts.reserve(samples.loaded.size());
    for (const Window& window : samples.loaded)
        counts.push_back(
            tidied(count_in(window, key_of(Metric::allocations_per_request)) / window.requests.value_or(1) +
                   share + lacking_from_mix(samples, window)));
    Figure figure = spread_figure(counts, Method::counts, {});
    figure.steady = figure.min == figure.max;
    return figure;
}

}  // namespace

CountedRun summarize_run(Counter counter, const CountSamples& samples) {
    CountedRun run = summarize_mix(counter, samples);
    const std::vector<Metric> own = [&] {
        std::vector<Metric> metrics = Metric::all();
        std::erase_if(metrics,
                      [&](Metric each) { return !each.is_count() || each->counting.counter != counter; });
        return metrics;
    }();
    for (const Metric metric : own) {
        if (!samples.unavailable.empty()) {
            if (!metric->counting.only_where_found)
                run.metrics[metric] = Figure::missing(samples.unavailable);
        } else if (!samples.spells.empty() && !metric->counting.parts_key.empty()) {
            add_sources(metric, samples, run);
        } else if (!samples.windows.empty() && samples.windows.back().counts.contains(key_of(metric))) {
            run.metrics.try_emplace(metric,
                                    from_windows(samples, key_of(metric), metric->counting.steady_within));
        }
    }
    if (!samples.loaded.empty()) run.metrics[Metric::loaded_allocations_per_request] = under_load(samples);
    return run;
}

bool is_exact(const CountSamples& samples) {
    return std::ranges::all_of(samples.windows.back().counts, [&](const auto& named) {
        return exact_cost_of_reading(samples, named.first).has_value();
    });
}

bool is_even(const CountSamples& samples) {
    return std::ranges::all_of(samples.windows.back().counts,
                               [&](const auto& named) { return are_windows_equal(samples, named.first); });
}

double unexplained_under_load(const CountSamples& samples) {
    const Figure alone =
        summarize_run(Counter::allocations, samples).metrics.at(Metric::allocations_per_request);
    double count = 0;
    double requests = 0;
    for (const Window& window : samples.loaded) {
        count += count_in(window, key_of(Metric::allocations_per_request));
        requests += window.requests.value_or(0);
    }
    const double more = count / requests + unprompted_share(samples) - alone.value.value_or(0);
    return more > room_under_load(alone.value.value_or(0)) ? more : 0;
}

double room_under_load(double count) {
    return std::max(0.5, count / 10);
}

}  // namespace layerbench
