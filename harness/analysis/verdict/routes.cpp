#include "harness/analysis/verdict/routes.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/rotations/pairs.hpp"
#include "harness/analysis/verdict/comparisons.hpp"

namespace layerbench {
namespace {

/// The timings that a route has, and the change at which each votes. Under load, a route's latency is mostly
/// the queue that all routes share.
const std::map<Metric, std::optional<double>>& route_timings() {
    static const std::map<Metric, std::optional<double>> margins{{Metric::cpu_ns_per_request, 0.2},
                                                                 {Metric::unloaded_latency_p50_us, 0.5},
                                                                 {Metric::latency_p50_us, std::nullopt},
                                                                 {Metric::latency_p99_us, std::nullopt}};
    return margins;
}

/// The change at which a route's metric votes. Nothing if it has no vote as a timing.
std::optional<double> route_margin(Metric metric, double cpu_margin) {
    const auto least = metric.is_timing() ? route_timings().at(metric) : std::nullopt;
    return least ? std::optional{std::max(*least, cpu_margin)} : std::nullopt;
}

/// The chance of error of each route's interval.
double route_alpha(std::size_t routes, std::size_t comparisons) {
    return 0.01 / static_cast<double>(routes * comparisons);
}

std::optional<double> route_reading(const std::vector<RouteReading>& routes, std::size_t route,
                                    Metric metric) {
    return route < routes.size() ? reading_of(routes[route].readings, metric) : std::nullopt;
}

std::vector<double> route_logs(const std::vector<Pair>& pairs, std::size_t route, Metric metric) {
    std::vector<double> logs;
    for (const Pair& pair : pairs) {
        const auto was = route_reading(pair.base.routes, route, metric);
        const auto is = route_reading(pair.head.routes, route, metric);
        if (was > 0 && is > 0) logs.push_back(std::log(*is / *was));
    }
    return logs;
}

std::optional<Verdict> route_vote(const Ratio& ratio, double margin) {
    if (!ratio.interval) return std::nullopt;
    if (ratio.value > 1 + margin && ratio.interval->low > 1 + margin / 2) return Verdict::worse;
    if (ratio.value < 1 / (1 + margin) && ratio.interval->high < 1 / (1 + margin / 2)) return Verdict::better;
    return std::nullopt;
}

void add_route_votes(RouteComparison& route, const RouteResult* was, const RouteResult* is,
                     const Rule& rule) {
    if (was != nullptr && is != nullptr) {
        add_count_votes(was->metrics, is->metrics, route.metrics);
        route.changed_sites = changed_sites(was->sites, is->sites);
    }
    for (auto& [metric, contrast] : route.metrics) {
        if (const auto margin = route_margin(metric, rule.cpu_margin)) {
            contrast.margin = margin;
            contrast.verdict = route_vote(*contrast.paired, *margin);
        }
        if (std::ranges::count(rule.ignored, metric) > 0)
            std::swap(contrast.verdict, contrast.ignored_verdict);
    }
}

/// The first route and metric of this kind with this vote.
std::optional<RouteDecision> first_vote(const Comparison& comparison, MetricKind kind, Verdict verdict) {
    for (const RouteComparison& route : comparison.requests) {
        for (const auto& [metric, contrast] : route.metrics) {
            if (metric->kind == kind && contrast.verdict == verdict)
                return RouteDecision{{verdict, metric}, route.name};
        }
    }
    return std::nullopt;
}

std::optional<RouteDecision> votes_of_routes(const Comparison& comparison, MetricKind kind) {
    auto worse = first_vote(comparison, kind, Verdict::worse);
    const auto better = first_vote(comparison, kind, Verdict::better);
    if (worse && better) worse->verdict = Verdict::mixed;
    return worse ? worse : better;
}

/// Whether enough of the samples behind the server's figure have a reading. A ratio needs one on both sides.
bool is_read_throughout(const Run& run, const ServerResult& server, std::size_t route, Metric metric) {
    std::size_t all = 0;
    std::size_t read = 0;
    const auto has = [&](const auto& sample) {
        return route_reading(sample.routes, route, metric).has_value();
    };
    const auto add = [&](bool is_read) {
        ++all;
        read += is_read ? 1 : 0;
    };
    for (const Turn& turn : server.turns) add(has(turn));
    if (!server.turns.empty()) return is_read_often_enough(metric, read, all);
    for (const Comparison& comparison : run.comparisons) {
        for (const Pair& pair : comparison.pairs) {
            if (comparison.base == server.name) add(has(pair.base));
            if (comparison.head == server.name)
                add(has(pair.head) && (has(pair.base) || !is_scaled_to_base(run, metric)));
        }
    }
    return is_read_often_enough(metric, read, all);
}

/// Of the pairs that this server was base in.
std::vector<double> values_as_base(const Run& run, const std::string& base, std::size_t route,
                                   Metric metric) {
    std::vector<double> values;
    for (const Comparison& comparison : run.comparisons) {
        for (const Pair& pair : comparison.pairs) {
            if (const auto value = route_reading(pair.base.routes, route, metric);
                value && comparison.base == base)
                values.push_back(*value);
        }
    }
    return values;
}

/// Where a head's figure is base's times their ratio, the three agree.
Figure route_timing(const Run& run, const ServerResult& server, std::size_t route, Metric metric) {
    std::vector<double> values;
    for (const Turn& turn : server.turns) {
        if (const auto value = route_reading(turn.routes, route, metric); value && turn.contaminated.empty())
            values.push_back(*value);
    }
    if (!values.empty()) return spread_figure(values, Method::turns, {});
    const Comparison* own = run.comparison(server.name);
    if (own != nullptr && !is_scaled_to_base(run, metric)) {
        for (const Pair& pair : own->pairs) {
            if (const auto value = route_reading(pair.head.routes, route, metric)) values.push_back(*value);
        }
        return spread_figure(values, Method::pairs, {});
    }
    Figure figure = spread_figure(
        values_as_base(run, own != nullptr ? own->base : server.name, route, metric), Method::pairs, {});
    if (own == nullptr || !figure.value) return figure;
    const Contrasts& contrasts = own->requests.at(route).metrics;
    if (!contrasts.contains(metric)) return {};
    const double base = *figure.value;
    for (const double log : route_logs(own->pairs, route, metric)) values.push_back(base * std::exp(log));
    figure = spread_figure(values, Method::pairs, {});
    figure.value = base * *contrasts.at(metric).ratio();
    return figure;
}

}  // namespace

std::vector<RouteComparison> compare_routes(const Comparison& comparison,
                                            const std::vector<MixedRequest>& mix, const ServerResult& base,
                                            const ServerResult& head, const Rule& rule) {
    std::vector<RouteComparison> routes;
    for (const MixedRequest& request : mix) {
        const double z = two_sided_z(route_alpha(mix.size(), rule.comparisons));
        const RouteResult* was = base.request(request.name);
        const RouteResult* is = head.request(request.name);
        RouteComparison route{request.name};
        if (was != nullptr && is != nullptr) route.metrics = count_differences(was->metrics, is->metrics);
        for (const auto& [metric, margin] : route_timings()) {
            const std::vector<double> logs = route_logs(comparison.pairs, routes.size(), metric);
            if (!logs.empty())
                route.metrics[metric] = {.paired = PairedRatio{ratio_with_interval(logs, z)},
                                         .method = comparison.plan->alone ? Method::turns : Method::pairs};
        }
        if (rule.question == Question::verdict) add_route_votes(route, was, is, rule);
        routes.push_back(std::move(route));
    }
    return routes;
}

double z_for_routes(const Checkpoints& checkpoints, std::size_t routes, const Voting& voting) {
    return pocock_boundary(checkpoints.at, route_alpha(routes, voting.comparisons));
}

bool are_settled_by_a_route(const std::vector<Pair>& pairs, std::size_t routes, const Voting& voting,
                            double z) {
    if (!voting.limits.empty()) return false;
    bool is_worse = false;
    for (const auto& timing : route_timings()) {
        const Metric metric = timing.first;
        const auto margin = route_margin(metric, voting.cpu_margin);
        if (!margin || std::ranges::count(voting.ignored, metric) > 0) continue;
        for (std::size_t route = 0; route < routes; ++route) {
            const std::vector<double> logs = route_logs(pairs, route, metric);
            if (logs.empty()) continue;
            const Ratio ratio = ratio_with_interval(logs, z);
            const auto vote = route_vote(ratio, *margin);
            if (!vote && ratio.value < 1 / (1 + *margin)) return false;
            is_worse = is_worse || vote == Verdict::worse;
        }
    }
    return is_worse;
}

RouteDecision decide_with_routes(Decision by_mix, const Comparison& comparison,
                                 std::optional<Metric> decide_by) {
    const auto by_timings = votes_of_routes(comparison, MetricKind::timing);
    if (by_mix.verdict == Verdict::same)
        return by_timings.value_or(
            votes_of_routes(comparison, MetricKind::count).value_or(RouteDecision{by_mix}));
    auto worse = first_vote(comparison, MetricKind::timing, Verdict::worse);
    if (!worse || by_mix.verdict == Verdict::worse || by_mix.verdict == Verdict::mixed) return {by_mix};
    if (by_mix.verdict == Verdict::inconclusive) {
        const auto gain = std::ranges::find_if(comparison.metrics, [](const auto& entry) {
            return entry.first.is_check() && entry.second.verdict == Verdict::better;
        });
        if (gain == comparison.metrics.end()) return *by_timings;
        return {settle_mixed({Verdict::mixed, gain->first}, comparison.metrics, decide_by)};
    }
    if (casting_vote(comparison.metrics, decide_by) == Verdict::better) return {by_mix};
    // A count decides only where time is the same, and this route's is not.
    if (by_mix.decided_by && by_mix.decided_by->is_count()) return *by_timings;
    return {{Verdict::mixed, by_mix.decided_by}};
}

void add_route_timings(Run& run) {
    for (ServerResult& server : run.servers) {
        server.requests.resize(std::max(server.requests.size(), run.conditions.requests.size()));
        for (std::size_t route = 0; route < run.conditions.requests.size(); ++route) {
            RouteResult& own = server.requests[route];
            own.name = run.conditions.requests[route].name;
            own.share = run.conditions.requests[route].share;
            for (const auto& [metric, margin] : route_timings()) {
                if (!is_read_throughout(run, server, route, metric)) continue;
                if (Figure figure = route_timing(run, server, route, metric); figure.value)
                    own.metrics[metric] = std::move(figure);
            }
        }
    }
}

Run run_of_route(const Run& run, const std::string& route) {
    Run view{run.profile, run.point, run.conditions};
    for (const ServerResult& server : run.servers) {
        ServerResult& own = view.servers.emplace_back();
        own.name = server.name;
        const RouteResult* found = server.request(route);
        if (found == nullptr) continue;
        own.metrics = found->metrics;
        own.syscalls = found->syscalls;
        own.sites = found->sites;
        own.parts = found->parts;
    }
    return view;
}

}  // namespace layerbench
