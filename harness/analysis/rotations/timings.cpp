#include "harness/analysis/rotations/timings.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/verdict/confidence.hpp"
#include "harness/analysis/verdict/thresholds.hpp"

namespace layerbench {
namespace {

/// As costs, so that a rate's readings add up as the times that they took.
std::vector<double> costs_in(const Run& run, const RotationSamples& rotation, Timing timing) {
    const Metric metric = timing.metric;
    if (timing.route >= rotation.routes.size()) return {};
    const Series& series = timing.route ? rotation.routes[*timing.route] : rotation.readings;
    if (!series.contains(metric)) return {};
    const double unclocked = metric->unit == Unit::nanoseconds ? run.interrupt_ns_per_request.value_or(0) : 0;
    std::vector<double> costs = series.at(metric);
    for (double& cost : costs) cost = metric->better == Better::bigger ? 1 / cost : cost + unclocked;
    return costs;
}

/// A cost counts wherever it falls, so it is the totals that are compared. Percentiles do not add up.
Estimate log_ratio_within(std::vector<double> base, std::vector<double> head, Metric metric) {
    std::vector<double> gaps(std::min(base.size(), head.size()));
    base.resize(gaps.size());
    head.resize(gaps.size());
    if (metric->percentile > 0) {
        std::ranges::transform(base, head, gaps.begin(),
                               [](double was, double is) { return std::log(is / was); });
        return gaps.size() < fewest_to_trim
                   ? Estimate{median(gaps), plain_mean(gaps).standard_error, gaps.size() - 1}
                   : trimmed_mean(gaps);
    }
    const double base_mean = plain_mean(base).centre;
    const double head_mean = plain_mean(head).centre;
    std::ranges::transform(base, head, gaps.begin(),
                           [&](double was, double is) { return is / head_mean - was / base_mean; });
    Estimate estimate = plain_mean(gaps);
    estimate.centre =
        std::log(metric->better == Better::bigger ? base_mean / head_mean : head_mean / base_mean);
    return estimate;
}

/// Whichever server comes first may be the dearer, as when it gets the worse part of a disk. Each does so
/// equally often, which keeps the mean right. Where that effect is plain, it is taken off so as not to widen
/// the interval.
void remove_effect_of_place(std::vector<std::optional<Estimate>>& logs, const ServerSamples& base,
                            const ServerSamples& head) {
    const auto head_is_later = [&](std::size_t i) {
        return head.rotations[i].place > base.rotations[i].place;
    };
    std::vector<double> later;
    std::vector<double> earlier;
    for (std::size_t i = 0; i < logs.size(); ++i) {
        if (logs[i]) (head_is_later(i) ? later : earlier).push_back(logs[i]->centre);
    }
    if (2 * std::min(later.size(), earlier.size()) < fewest_to_trim) return;
    const Estimate one = trimmed_mean(later);
    const Estimate other = trimmed_mean(earlier);
    const double gap = one.centre - other.centre;
    if (std::abs(gap) <
        thresholds::errors_to_show_place * std::hypot(one.standard_error, other.standard_error))
        return;
    for (std::size_t i = 0; i < logs.size(); ++i) {
        if (logs[i]) logs[i]->centre -= head_is_later(i) ? gap / 2 : -gap / 2;
    }
}

/// Rotations of one layout share its luck, so together they are one sample.
std::vector<std::optional<Estimate>> by_layout(const std::vector<std::optional<Estimate>>& logs,
                                               const ServerSamples& head, Metric metric) {
    std::map<std::optional<unsigned>, std::vector<Estimate>> groups;
    for (std::size_t i = 0; i < logs.size(); ++i) {
        if (logs[i]) groups[head.rotations[i].layout].push_back(*logs[i]);
    }
    std::vector<std::optional<Estimate>> pooled;
    for (const auto& [layout, each] : groups) {
        std::vector<double> centres(each.size());
        std::ranges::transform(each, centres.begin(), &Estimate::centre);
        pooled.emplace_back(
            each.size() == 1
                ? each.front()
                : trimmed_mean(centres, metric->timed == Timed::in_laps ? Trim::fifth : Trim::none));
    }
    return pooled;
}

Method method_of(const RotationPlan& plan) {
    return plan.alone ? Method::turns : Method::pairs;
}

std::string why_unread(const ServerSamples& server, Metric metric) {
    if (metric->unit == Unit::nanoseconds && !server.cpu_unavailable.empty()) return server.cpu_unavailable;
    const bool has_lived = std::ranges::any_of(server.rotations, &RotationSamples::slices);
    if (has_lived && (metric == Metric::requests_per_second || metric == Metric::latency_p50_us))
        return "every slice was dropped";
    return metric->percentile > 0.5 && has_lived ? "there were too few replies for it"
                                                 : "there was no time to measure it";
}

/// The median and spread of its rotations.
Figure own_figure(const Run& run, const ServerSamples& server, Timing timing) {
    std::vector<double> values;
    for (const RotationSamples& rotation : server.rotations) {
        const std::vector<double> costs = costs_in(run, rotation, timing);
        if (costs.empty()) continue;
        const double cost = timing.metric->percentile > 0 ? median(costs) : plain_mean(costs).centre;
        values.push_back(timing.metric->better == Better::bigger ? 1 / cost : cost);
    }
    return spread_figure(values, method_of(*run.plan), why_unread(server, timing.metric));
}

/// The host's speed moves, so two figures taken apart would not agree with their ratio. A head's is therefore
/// base's times that ratio. A ladder's rates and latencies are the exception: a busy host multiplies a
/// control's latency, and hardly moves that of a server that waits.
Figure figure_of(const Run& run, const ServerSamples& server, Timing timing) {
    const Comparison* own = run.comparison(server.name);
    const bool holds_waiting = timing.metric->unit != Unit::nanoseconds;
    if (own == nullptr || (holds_waiting && run.rule->question == Question::layers))
        return own_figure(run, server, timing);
    const Contrasts& contrasts = timing.route ? own->requests.at(*timing.route).metrics : own->metrics;
    const ServerSamples& base = *run.server(own->base);
    if (!contrasts.contains(timing.metric) || !contrasts.at(timing.metric).paired)
        return own_figure(run, server, timing);
    const double level = *own_figure(run, base, timing).value;
    std::vector<double> values;
    for (const std::optional<Estimate>& log : log_ratios(run, base, server, timing)) {
        if (log) values.push_back(level * std::exp(log->centre));
    }
    Figure figure = spread_figure(values, method_of(*run.plan), {});
    figure.value = level * *contrasts.at(timing.metric).ratio();
    return figure;
}

std::map<std::string, double> dependency_cpu_per_request(const ServerSamples& server) {
    std::map<std::string, double> cpu;
    double requests = 0;
    for (const RotationSamples& rotation : server.rotations) {
        requests += static_cast<double>(rotation.loaded_requests);
        for (const auto& [name, ns] : rotation.dependency_cpu_ns) cpu[name] += ns;
    }
    for (auto& [name, ns] : cpu) ns /= requests;
    return cpu;
}

bool in_most_slices(const ServerSamples& server, unsigned RotationSamples::*those) {
    unsigned all = 0;
    unsigned some = 0;
    for (const RotationSamples& rotation : server.rotations) {
        all += rotation.slices;
        some += rotation.*those;
    }
    return 2 * some > all;
}

}  // namespace

std::vector<std::optional<Estimate>> log_ratios(const Run& run, const ServerSamples& base,
                                                const ServerSamples& head, Timing timing) {
    std::vector<std::optional<Estimate>> logs(std::min(base.rotations.size(), head.rotations.size()));
    for (std::size_t i = 0; i < logs.size(); ++i) {
        std::vector<double> was = costs_in(run, base.rotations[i], timing);
        std::vector<double> is = costs_in(run, head.rotations[i], timing);
        if (!was.empty() && !is.empty())
            logs[i] = log_ratio_within(std::move(was), std::move(is), timing.metric);
    }
    remove_effect_of_place(logs, base, head);
    return run.rule && run.rule->layouts ? by_layout(logs, head, timing.metric) : logs;
}

Contrast contrast_of_rotations(const std::vector<std::optional<Estimate>>& logs, Metric metric,
                               const RotationPlan& plan, double z) {
    std::vector<Estimate> each;
    for (const std::optional<Estimate>& log : logs) {
        if (log) each.push_back(*log);
    }
    if (each.empty()) return {};
    // Volleys are brief, so a wild rotation is the host's doing. Sustained load is there to meet rare costs.
    const Pooled pooled = over_rotations(
        each, metric->timed == Timed::in_laps ? Trim::fifth : Trim::none, z,
        std::log1p(plan.alone ? thresholds::process_spread_alone : thresholds::process_spread));
    Ratio ratio{std::exp(pooled.centre)};
    // One that is wider than e^10 says nothing, and may overflow.
    if (const auto& interval = pooled.interval; interval && interval->high - interval->low < 10)
        ratio.interval = {std::exp(interval->low), std::exp(interval->high)};
    return {.paired = ratio, .rotations = each.size(), .method = method_of(plan)};
}

Contrasts timing_contrasts(const Run& run, const ServerSamples& base, const ServerSamples& head,
                           std::optional<std::size_t> route, Deviations z) {
    Contrasts contrasts;
    for (const Metric metric : rotated_metrics()) {
        Contrast contrast =
            contrast_of_rotations(log_ratios(run, base, head, {metric, route}), metric, *run.plan,
                                  metric == Metric::cpu_ns_per_request && !route ? z.cpu : z.other);
        if (!contrast.paired && (route || metric->is_optional)) continue;
        if (!contrast.paired)
            contrast.unavailable = why_unread(base.cpu_unavailable.empty() ? head : base, metric);
        contrast.client_bound =
            metric == Metric::requests_per_second && (is_client_bound(base) || is_client_bound(head));
        contrasts[metric] = std::move(contrast);
    }
    return contrasts;
}

std::optional<OldAge> gains_in_old_age(const ServerSamples& base, const ServerSamples& head) {
    for (std::size_t i = std::min(base.rotations.size(), head.rotations.size()); i-- > 0;) {
        const auto typical_gain = [&](Metric metric) -> std::optional<double> {
            const Series& was = base.rotations[i].readings;
            const Series& is = head.rotations[i].readings;
            if (!was.contains(metric) || !is.contains(metric)) return std::nullopt;
            std::vector<double> gains;
            for (std::size_t at = 0; at < std::min(was.at(metric).size(), is.at(metric).size()); ++at)
                gains.push_back(std::log(was.at(metric)[at] / is.at(metric)[at]));
            return median(gains);
        };
        if (const auto in_all = typical_gain(Metric::lifetime_cpu_ns_per_request))
            return OldAge{*in_all, typical_gain(Metric::sustained_cpu_ns_per_request).value_or(0)};
    }
    return std::nullopt;
}

bool is_client_bound(const ServerSamples& server) {
    return in_most_slices(server, &RotationSamples::client_bound_slices);
}

void add_figures_from_rotations(Run& run) {
    for (ServerResult& server : run.servers) {
        if (server.rotations.empty()) continue;
        for (const Metric metric : rotated_metrics()) {
            if (Figure figure = figure_of(run, server, {metric}); figure.value || !metric->is_optional)
                server.metrics[metric] = std::move(figure);
            for (std::size_t route = 0; route < run.conditions.requests.size(); ++route) {
                if (Figure figure = figure_of(run, server, {metric, route}); figure.value)
                    server.requests.at(route).metrics[metric] = std::move(figure);
            }
        }
        server.dependency_cpu_ns_per_request = dependency_cpu_per_request(server);
    }
}

void note_limits_of_load(const Run& run, std::vector<Problem>& problems) {
    const bool has_many = run.rule->question == Question::layers || run.rule->question == Question::ranking;
    for (const ServerResult& server : run.servers) {
        if (in_most_slices(server, &RotationSamples::slices_behind)) {
            problems.push_back({.code = ProblemCode::fell_behind,
                                .server = server.name,
                                .message =
                                    "It cannot serve the offered rate, so its p50 and p99 would grow for "
                                    "as long as that went on. Lower --rate, or use capacity."});
        }
        if (!is_client_bound(server) || !server.turns.empty() ||
            (!has_many && run.rule->question != Question::verdict))
            continue;
        add_problem(problems, {.code = ProblemCode::client_bound,
                               .server = has_many ? server.name : "",
                               .message = has_many ? "The generator was the limit here, not the server. "
                                                     "Compare CPU/request."
                                                   : "The generator was the limit, so req/s is no measure of "
                                                     "the faster side. Compare CPU/request."});
    }
}

}  // namespace layerbench
