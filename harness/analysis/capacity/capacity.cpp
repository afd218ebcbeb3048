#include "harness/analysis/capacity/capacity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/analysis/capacity/bottleneck.hpp"
#include "harness/analysis/capacity/unbroken.hpp"
#include "harness/analysis/latency.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/model/rungs.hpp"
#include "loadgen/histogram.hpp"

namespace layerbench {
namespace {

std::vector<Percentile> percentiles_of(const std::vector<const Step*>& steps, Limits limits) {
    loadgen::Histogram all;
    for (const Step* step : steps) {
        for (const auto& [us, count] : step->latencies) all.record(from_ms(us / 1e3), count);
    }
    std::set<long> millionths{500'000, 990'000, 999'000};
    for (const Limit& limit : limits) {
        if (limit.latency_us) millionths.insert(std::lround(1e6 * (1 - limit.allowed_share)));
    }
    std::vector<Percentile> percentiles;
    for (const long each : millionths) {
        const double share = static_cast<double>(each) / 1e6;
        percentiles.push_back(
            {share, all.count() >= enough_samples_for(share) ? in_us(all.quantile(share)) : std::nullopt});
    }
    return percentiles;
}

std::vector<CurvePoint> curve_of(const Standing& standing, Limits limits, unsigned cpus) {
    std::vector<CurvePoint> curve;
    for (const auto& [level, runs] : standing.levels) {
        CurvePoint& point = curve.emplace_back(
            CurvePoint{rate_at(level), static_cast<unsigned>(runs.counted.size()), runs.held, runs.dropped});
        point.percentiles = percentiles_of(runs.counted, limits);
        if (runs.counted.empty()) continue;
        point.holds = level <= standing.highest_held;
        point.falls_behind = !point.holds && falls_behind(mean_over(runs.counted, &Step::backlog_share)) &&
                             point.percentiles.front().us > 1e6 * runs.counted.front()->seconds /
                                                                500;  // A stall leaves the median alone.

        point.failed_share = mean_over(runs.counted, &Step::failed_share);
        if (!runs.counted.front()->cpus.server) continue;
        point.cpu_busy_share =
            mean_over(runs.counted, [](const Step& step) { return step.cpus.server.value_or(0); }) / cpus;
    }
    return curve;
}

/// The longest wait in runs that missed badly with CPU to spare, far below a rate at which another run held.
/// Nothing unless that happened again and again, and broke a limit over all the runs down there.
std::optional<double> stall_at_any_rate_us(const ServerResult& server, const Standing& standing,
                                           Limits limits) {
    Level top = standing.levels.begin()->first;
    for (const auto& [level, runs] : standing.levels) top = runs.held > 0 ? level : top;
    std::vector<const Step*> light;
    std::vector<double> stalls_us;
    for (const auto& [level, runs] : standing.levels) {
        for (const Step* step : runs.counted) {
            if (level > top - levels_to_double / 2 || runs.by_host || out_of_cpu(server, step->cpus))
                continue;
            light.push_back(step);
            if (score_of(*step, limits) == 0 && !step->latencies.empty())
                stalls_us.push_back(step->latencies.back().us);
        }
    }
    for (std::size_t index = 0; index < limits.size() && stalls_us.size() >= 2; ++index) {
        if (limits[index].latency_us && mean_over(light, [index](const Step& step) {
                                            return step.beyond[index];
                                        }) > limits[index].allowed_share)
            return median(stalls_us);
    }
    return std::nullopt;
}

/// The highest level that held, at and above which there were enough requests to tell.
std::optional<Level> highest_shown(const Standing& standing, Limits limits) {
    double requests = 0;
    for (auto at = standing.levels.rbegin(); at != standing.levels.rend(); ++at) {
        if (at->first > standing.highest_held || at->second.counted.empty()) continue;
        for (const Step* step : at->second.counted) requests += step->rate_per_second * step->seconds;
        if (requests >= enough_requests(limits)) return at->first;
    }
    return std::nullopt;
}

/// One end of the range: the nearest level at which every run agreed. One with several runs is the better
/// witness, if it is close behind.
std::optional<Level> end_of_range(const Standing& standing, Level answer, bool held) {
    std::optional<Level> nearest;
    bool follows_miss = false;
    for (const auto& [level, runs] : standing.levels) {
        if (runs.counted.empty()) continue;
        // Luck may favour every run just above a rate at which some missed.
        follows_miss = follows_miss || (held && level >= answer - 4 && runs.held < runs.counted.size());
        if (follows_miss) break;
        if (held ? level <= answer && runs.held == runs.counted.size()
                 : !nearest && level > standing.highest_held && runs.held == 0)
            nearest = level;
    }
    const auto repeated = held ? standing.always_held : standing.always_missed;
    return nearest && repeated && std::abs(*repeated - *nearest) <= 4 && (!held || repeated <= nearest)
               ? repeated
               : nearest;
}

Figure capacity_figure(const ServerResult& server, const Standing& standing, Limits limits) {
    if (const Step* miss = miss_at_any_rate(*server.search, limits)) {
        return Figure::missing(
            fmt::format("no rate holds the limits: short runs did, but one of {:.0f} s missed even at {:g} "
                        "req/s, where its "
                        "longest reply took {:.0f} ms",
                        miss->seconds, miss->rate_per_second,
                        miss->latencies.empty() ? 0 : miss->latencies.back().us / 1e3));
    }
    if (!standing.highest_held && !server.search->unbroken.empty())
        return Figure::missing(
            "a long run missed, and the host spoiled those at lower rates: use a quieter host");
    if (!standing.highest_held) {
        if (!standing.lowest_missed)
            return Figure::missing("no run could be counted before --max-time ran out");
        return Figure::missing(
            fmt::format(fmt::runtime(next_to_narrow(*server.search, limits)
                                         ? "--max-time ran out with only misses, down to {:g} req/s"
                                         : "no rate holds the limits, down to {:g} req/s"),
                        rate_at(*standing.lowest_missed)));
    }
    if (const auto stall_us = stall_at_any_rate_us(server, standing, limits)) {
        return Figure::missing(fmt::format(
            "no rate holds the limits: whatever the rate, it stalls now and then for about {:.0f} ms",
            *stall_us / 1e3));
    }
    const auto shown = highest_shown(standing, limits);
    if (!shown) {
        return Figure::missing(fmt::format(
            "these limits need {:.0f} requests to judge a rate by: raise --max-time to {:.0f}s",
            enough_requests(limits),
            std::ceil((60 + 6 * enough_requests(limits) / rate_at(*standing.highest_held)) / 10) * 10));
    }
    const double good = success_share(standing);
    const auto goodput = [good](std::optional<Level> level) {
        return level ? std::optional{good * rate_at(*level)} : std::nullopt;
    };
    return {
        .value = goodput(shown),
        .method = Method::search,
        .low = goodput(end_of_range(standing, *shown, true)),
        .high = server.capacity->at_least ? std::nullopt : goodput(end_of_range(standing, *shown, false))};
}

void note_doubts(const ServerResult& server, const Standing& standing, Limits limits,
                 std::vector<Problem>& problems) {
    const auto note = [&](ProblemCode code, std::string message) {
        problems.push_back({.code = code, .server = server.name, .message = std::move(message)});
    };
    if (server.capacity->at_least)
        note(ProblemCode::at_least,
             "The measurement gave way before the server did, so its capacity may be higher.");
    if (server.name != subject_name() && server.name != name_of(Side::base) &&
        server.name != name_of(Side::head))
        return;
    const bool is_unbroken = server.capacity->unbroken_s.has_value();
    if (standing.highest_held && !server.search->unbroken.empty() && !is_unbroken)
        note(ProblemCode::contaminated,
             "The host spoiled each long run, so only short ones stand behind this rate.");
    if (next_to_narrow(*server.search, limits) ||
        (standing.highest_held && !is_unbroken &&
         !is_confirmed(standing, *standing.highest_held, std::min(server.search->repeats, 2U), limits)))
        note(ProblemCode::out_of_time,
             "--max-time ran out before a rate was narrowed down and confirmed on enough requests. Raise "
             "it.");
    if (!standing.highest_held) return;

    std::vector<const Step*> below;
    for (const auto& [level, runs] : standing.levels) {
        if (level <= standing.highest_held)
            below.insert(below.end(), runs.counted.begin(), runs.counted.end());
    }
    for (std::size_t index = 0; index < limits.size(); ++index) {
        const auto beyond = [index](const Step& step) { return step.beyond[index]; };
        if (mean_over(below, beyond) <= 1.5 * limits[index].allowed_share) continue;
        const Step& worst =
            **std::ranges::max_element(below, {}, [&](const Step* step) { return beyond(*step); });
        note(ProblemCode::rare_miss, fmt::format("In one run at {:.0f} req/s, {:.0f}% of the requests broke "
                                                 "a limit, which is too rare to set the "
                                                 "capacity but too much to average out. If that was the "
                                                 "server's doing, a longer --duration will show it.",
                                                 worst.rate_per_second, 100 * beyond(worst)));
    }
}

}  // namespace

void summarize_capacities(Run& run, Limits limits, std::vector<Problem>& problems) {
    for (ServerResult& server : run.servers) {
        const Standing standing = confirmed_standing(server.search.value(), limits);
        Capacity& capacity = server.capacity.emplace(what_gave_way(run, server, standing, limits));
        if (miss_at_any_rate(*server.search, limits) != nullptr && !standing.missed_by_errors)
            capacity = {Bottleneck::waiting};
        capacity.at_least =
            standing.highest_held && (!capacity.gave_way || is_not_the_server(*capacity.gave_way));
        capacity.curve = curve_of(standing, limits, server.search->full_load.server_cpus);
        for (const Step& step : server.search->unbroken) {
            if (holds(step, limits)) capacity.unbroken_s = step.seconds;
        }
        server.metrics[Metric::capacity_per_second] = capacity_figure(server, standing, limits);
        const auto goodput = value_of(server.metrics, Metric::capacity_per_second);
        if (!goodput) capacity.at_least = false;
        for (const CurvePoint& point : capacity.curve) {
            if (goodput && point.holds && point.rate_per_second * success_share(standing) <= *goodput)
                server.cpu_busy_share = point.cpu_busy_share;
        }
        note_doubts(server, standing, limits, problems);
    }
}

}  // namespace layerbench
