#include "harness/analysis/checks/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"
#include "harness/analysis/verdict/confidence.hpp"
#include "harness/analysis/verdict/thresholds.hpp"

namespace layerbench {
namespace {

/// What one pass says of one metric.
struct PassFinding {
    double difference = 0;
    double least_seen = 0;  ///< The margin, for these readings.
    std::optional<double> drift;
    double found = 0;  ///< The change in margins, or zero if it is not of the kind that the metric looks for.
};

template <typename Combine>
std::vector<double> place_by_place(const std::vector<double>& base, const std::vector<double>& head,
                                   Combine combine) {
    std::vector<double> all;
    for (std::size_t i = 0; i < std::min(base.size(), head.size()); ++i)
        all.push_back(combine(base[i], head[i]));
    return all;
}

/// Whether these rates of growth are beyond `margin`, early and late alike. Memory may grow in steps, but
/// memory that falls back, as a collected heap does, is not leaking.
bool grows_steadily(const std::vector<double>& rates, double margin) {
    if (rates.size() < 2) return false;
    const auto middle = rates.begin() + std::ssize(rates) / 2;
    const double whole = plain_mean(rates).centre;
    const double slower =
        std::min(plain_mean({rates.begin(), middle}).centre, plain_mean({middle, rates.end()}).centre);
    return whole > margin && slower > std::max(margin / 2, whole / 3) &&
           std::ranges::min(rates) > -whole / 10;
}

double level_of(Metric metric, const std::vector<double>& values) {
    return metric->checking.is_growth ? plain_mean(values).centre : median(values);
}

/// The host changes speed, so it is the ratio to base that is watched. One side's warming up moves it too, so
/// it must still be moving at the end, or have ended up far from level.
void find_drift(const CheckSeries& base, const CheckSeries& head, double share, PassFinding& finding) {
    const auto logs = [](const std::vector<double>& was, const std::vector<double>& is) {
        return place_by_place(
            was, is, [](double from, double to) { return from > 0 && to > 0 ? std::log(to / from) : 0; });
    };
    std::vector<double> stages;
    for (std::size_t i = 0; i < base.earlier.size(); ++i)
        stages.push_back(median(logs(base.earlier[i], head.earlier.at(i))));
    stages.push_back(median(logs(base.values, head.values)));
    const double drift = stages.back() - stages.front();
    // The ratio of two unlike programs follows the host a little, and by no more for being far from level.
    const double margin = std::log1p(share) + 0.25 * std::min(std::abs(stages.front()), 1.0);
    finding.drift = std::exp(drift);
    finding.least_seen = std::expm1(margin) * median(base.values);
    const double sign = drift > 0 ? 1 : -1;
    const bool still_moves = sign * (stages.back() - stages[stages.size() - 2]) > std::abs(drift) / 5;
    if (still_moves || sign * stages.back() > 5 * margin) finding.found = drift / margin;
}

/// How far off a remainder's readings may be. Its true value is above zero, so those below it show their
/// error.
double error_of_remainder(const CheckSeries& series) {
    std::vector<double> values = series.values;
    std::ranges::sort(values);
    return std::max(series.resolution, values.empty() ? 0 : -2 * values[values.size() / 5]);
}

PassFinding find_in_pass(Metric metric, const CheckSeries& base, const CheckSeries& head) {
    const std::vector<double> differences =
        place_by_place(base.values, head.values, [](double from, double to) { return to - from; });
    PassFinding finding{level_of(metric, differences)};
    const bool follows_host = metric->unit == Unit::nanoseconds || metric->unit == Unit::per_second;
    const double share = base.alone && follows_host ? 1 : metric->margin;
    if (!base.earlier.empty()) {
        find_drift(base, head, share, finding);
        return finding;
    }
    const double level =
        std::min(std::abs(level_of(metric, base.values)), std::abs(level_of(metric, head.values)));
    finding.least_seen = std::max({share * level, metric->checking.least, base.resolution, head.resolution});
    if (metric->checking.is_remainder)
        finding.least_seen =
            std::max({finding.least_seen, error_of_remainder(base), error_of_remainder(head)});
    if (!metric->checking.is_growth ||
        grows_steadily((finding.difference > 0 ? head : base).values, finding.least_seen))
        finding.found = finding.difference / finding.least_seen;
    return finding;
}

bool was_read(const CheckSeries& series) {
    return !series.values.empty() && std::ranges::none_of(series.earlier, &std::vector<double>::empty);
}

std::vector<PassFinding> find_in_passes(Metric metric, const ServerSamples& base, const ServerSamples& head) {
    std::vector<PassFinding> findings;
    if (!base.checked.contains(metric) || !head.checked.contains(metric)) return findings;
    const auto& was = base.checked.at(metric);
    const auto& is = head.checked.at(metric);
    for (std::size_t i = 0; i < std::min(was.size(), is.size()); ++i) {
        if (was_read(was[i]) && was_read(is[i]) && was[i].earlier.size() == is[i].earlier.size()) {
            findings.push_back(find_in_pass(metric, was[i], is[i]));
        }
    }
    return findings;
}

Contrast contrast_of(Metric metric, const std::vector<PassFinding>& findings, double difference, double z) {
    const auto over_passes = [&](auto read) {
        std::vector<double> values;
        values.reserve(findings.size());
        for (const PassFinding& finding : findings) values.push_back(read(finding));
        return metric->checking.is_growth ? values.back() : median(values);
    };
    const double margin = over_passes([](const PassFinding& each) { return each.least_seen; });
    // Each pass counts as one exact reading.
    std::vector<Estimate> each;
    each.reserve(findings.size());
    for (const PassFinding& finding : findings) each.push_back({finding.found * margin, 0, 1});
    const double spread = metric->checking.passes > 1 ? thresholds::check_spread * margin : 0;
    const auto [least, most] = std::ranges::minmax(each, {}, &Estimate::centre);
    Contrast contrast{.rotations = findings.size(),
                      .difference = tidied(difference),
                      .differences = over_rotations(each, Trim::none, z, spread).interval,
                      .least_found = std::clamp(0.0, least.centre, most.centre),
                      .least_seen = margin,
                      .method = Method::checks};
    if (findings.front().drift)
        contrast.drift = over_passes([](const PassFinding& own) { return own.drift.value_or(1); });
    return contrast;
}

bool has_failed(const CheckSeries& pass) {
    return pass.values == std::vector{1.0};
}

/// A failure may be a race, which strikes in some passes and not in others. It is one side's own once that
/// side has failed often enough and the other never, and it is followed up for as long as it is not rare.
Contrast contrast_of_failures(const ServerSamples& base, const ServerSamples& head, Metric metric,
                              std::size_t passes) {
    const auto failures_of = [metric](const ServerSamples& server) {
        return static_cast<double>(std::ranges::count_if(server.checked.at(metric), has_failed));
    };
    const double was = failures_of(base);
    const double is = failures_of(head);
    const double share = (is - was) / static_cast<double>(passes);
    const bool is_one_sided = (was == 0 || is == 0) && std::abs(share) >= thresholds::rarest_failure;
    const double found = is_one_sided ? std::copysign(1.0, share) : 0;
    const double proven = was + is >= thresholds::failures_to_confirm ? found : 0;
    return {.rotations = passes,
            .difference = tidied(share),
            .differences = Interval{std::min(found, proven), std::max(found, proven)},
            .least_found = found,
            .least_seen = metric->checking.least,
            .method = Method::checks};
}

std::string reason_in(const ServerSamples& server, Metric metric) {
    const auto found = server.checked.find(metric);
    return found == server.checked.end() || found->second.empty() ? "" : found->second.front().unavailable;
}

Figure level_over_passes(Metric metric, const ServerSamples& server) {
    std::vector<double> values;
    for (const CheckSeries& series : server.checked.at(metric)) {
        if (!series.values.empty()) values.push_back(level_of(metric, series.values));
    }
    Figure figure = spread_figure(values, Method::checks, reason_in(server, metric));
    if (metric->checking.is_growth && figure.value)
        figure.value = tidied(values.back());  // That of the longest life.
    if (metric->checking.is_failure && figure.value) figure.value = tidied(plain_mean(values).centre);
    const auto bounds = std::ranges::count(server.checked.at(metric), true, &CheckSeries::is_lower_bound);
    if (bounds > 0 && 2 * bounds >= std::ssize(values)) figure.at_least = figure.value;
    return figure;
}

/// Whether four readings in five are above what their passes can resolve.
bool stands_out(const std::vector<CheckSeries>& passes) {
    std::size_t readings = 0;
    std::size_t lost = 0;
    for (const CheckSeries& series : passes) {
        readings += series.values.size();
        lost +=
            std::ranges::count_if(series.values, [&](double value) { return value <= series.resolution; });
    }
    return lost <= readings / 5;
}

Figure lost_remainder(const std::vector<CheckSeries>& passes) {
    Figure figure =
        Figure::missing("a connection's cost is lost beside that of its request: use a cheaper request");
    for (const CheckSeries& series : passes) {
        if (series.values.empty()) continue;
        figure.at_most = std::max(figure.at_most.value_or(0),
                                  std::max(median(series.values), 0.0) + error_of_remainder(series));
    }
    return figure;
}

double level_for_difference(Metric metric, const ServerSamples& server) {
    const double level = *level_over_passes(metric, server).value;
    return metric->checking.is_remainder ? std::max(level, 0.0) : level;
}

}  // namespace

double least_change(Metric metric, double level) {
    return std::max(metric->margin * std::abs(level), metric->checking.least);
}

void summarize_checks(ServerResult& server) {
    for (const auto& [metric, passes] : server.checked) {
        server.metrics[metric] = metric->checking.is_remainder && !stands_out(passes)
                                     ? lost_remainder(passes)
                                     : level_over_passes(metric, server);
    }
}

Contrasts check_differences(const ServerSamples& base, const ServerSamples& head, double z) {
    Contrasts contrasts;
    for (const auto& [metric, passes] : base.checked) {
        if (!head.checked.contains(metric)) continue;
        const std::vector<PassFinding> findings = find_in_passes(metric, base, head);
        const std::string reason =
            reason_in(base, metric).empty() ? reason_in(head, metric) : reason_in(base, metric);
        contrasts[metric] =
            findings.empty() ? Contrast{.unavailable = reason}
            : metric->checking.is_failure
                ? contrast_of_failures(base, head, metric, findings.size())
                : contrast_of(metric, findings,
                              level_for_difference(metric, head) - level_for_difference(metric, base), z);
    }
    return contrasts;
}

void note_client_trouble(const Run& run, std::vector<Problem>& problems) {
    const Comparison& comparison = run.comparisons.at(0);
    const ServerResult& base = *run.server(comparison.base);
    const ServerResult& head = *run.server(comparison.head);
    for (const auto& [metric, was] : base.metrics) {
        if (!metric.is_check() || !head.metrics.contains(metric)) continue;
        if (was.at_least && head.metrics.at(metric).at_least) {
            const char* cause = metric->unit == Unit::per_second ? "The generator limited both sides' {}"
                                                                 : "On both sides, clients gave up on the {}";
            problems.push_back({.code = ProblemCode::client_trouble,
                                .message = fmt::format(fmt::runtime(cause), metric->label) +
                                           ", so that cannot tell them apart."});
        }
        if (!metric->checking.is_failure) continue;
        for (const ServerResult* side : {&base, &head}) {
            const std::vector<CheckSeries>& passes = side->checked.at(metric);
            const auto failed = std::ranges::find_if(passes, has_failed);
            if (failed == passes.end()) continue;
            problems.push_back(
                {.code = ProblemCode::client_trouble,
                 .server = side->name,
                 .message = fmt::format("It {}, in {} of {} tries.", failed->failure,
                                        std::ranges::count_if(passes, has_failed), passes.size())});
        }
    }
}

void note_growth(const Run& run, std::vector<Problem>& problems) {
    const Metric growth = Metric::resident_growth_bytes_per_request;
    const Comparison& comparison = run.comparisons.at(0);
    const ServerResult& head = *run.server(comparison.head);
    const std::vector<PassFinding> findings = find_in_passes(growth, *run.server(comparison.base), head);
    if (findings.empty() || findings.front().found <= 1 || !head.age) return;
    const PassFinding& last = findings.back();
    const char* meaning =
        last.found > 1 ? "It still did so steadily after {} requests. That is a leak, or else a cache that "
                         "this run was too short to fill: a longer --age tells which."
        : last.difference > last.least_seen
            ? "After {} requests it grew unevenly, and this run was too short to tell a leak from a cache: "
              "raise --age."
            : "It had levelled off after {} requests, as a cache does once it is full. That is no leak.";
    problems.push_back(
        {.code = ProblemCode::growth,
         .server = head.name,
         .message = "Its memory grew with its requests. " +
                    fmt::format(fmt::runtime(meaning), fmt::group_digits(head.age->requests))});
}

}  // namespace layerbench
