#include "harness/analysis/capacity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "harness/analysis/latency.hpp"
#include "harness/model/rungs.hpp"
#include "loadgen/histogram.hpp"

namespace layerbench {
namespace {

/// From this share on, a CPU is taken to be full.
constexpr double full_share = 0.85;

template <typename Read>
double mean_over(const std::vector<const Step*>& steps, Read read) {
    double sum = 0;
    double weights = 0;
    for (const Step* step : steps) {
        sum += std::invoke(read, *step) * step->seconds * step->rate_per_second;
        weights += step->seconds * step->rate_per_second;
    }
    return sum / weights;
}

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

std::vector<CurvePoint> curve_of(const Standing& standing, Limits limits, const Conditions& conditions) {
    std::vector<CurvePoint> curve;
    for (const auto& [level, runs] : standing.levels) {
        CurvePoint& point = curve.emplace_back(
            CurvePoint{rate_at(level), static_cast<unsigned>(runs.counted.size()), runs.held, runs.dropped});
        point.percentiles = percentiles_of(runs.counted, limits);
        if (runs.counted.empty()) continue;
        point.holds = level <= standing.highest_held;
        point.falls_behind = !point.holds && falls_behind(mean_over(runs.counted, &Step::backlog_share));
        point.failed_share = mean_over(runs.counted, &Step::failed_share);
        if (!runs.counted.front()->cpus.server) continue;
        point.cpu_busy_share =
            mean_over(runs.counted, [](const Step& step) { return step.cpus.server.value_or(0); }) /
            static_cast<double>(conditions.server_cpus.size());
    }
    return curve;
}

/// The mean latency at the lightest load that was tried, in seconds.
double light_latency(const Standing& standing) {
    const auto lightest = std::ranges::find_if(
        standing.levels, [](const auto& entry) { return !entry.second.counted.empty(); });
    return mean_over(lightest->second.counted, [](const Step& step) {
        double sum_us = 0;
        double requests = 0;
        for (const auto& [us, count] : step.latencies) {
            sum_us += us * static_cast<double>(count);
            requests += static_cast<double>(count);
        }
        return sum_us / std::max(requests, 1.0) / 1e6;
    });
}

/// What runs out at full load.
Capacity limit_of_full_load(const ServerResult& server, const Standing& standing,
                            const Conditions& conditions) {
    const FullLoad& full = server.search->full_load;
    const auto cpus = static_cast<double>(conditions.server_cpus.size());
    const double own = full.cpus.server.value_or(0);
    if (full.client_bound && (own < 0.97 * cpus || server.busy_polls)) return {Bottleneck::generator};
    if (!server.busy_polls && own >= full_share * cpus) return {Bottleneck::server_cpu};
    if (!server.busy_polls && full.cpus.busiest_thread >= full_share) return {Bottleneck::one_reactor};

    double others = 0;
    std::pair<double, std::string> busiest;
    for (const auto& [name, used] : full.cpus.dependencies) {
        others += used;
        busiest = std::max(busiest, {used, name});
    }
    // On a small host, the dependencies share the server's CPUs.
    if (busiest.first >= full_share || (others > 0.1 && own + others >= full_share * cpus))
        return busiest.first > own / cpus ? Capacity{Bottleneck::dependency, busiest.second}
                                          : Capacity{Bottleneck::server_cpu};

    // By Little's law. If a reply takes about as long with every connection in use, nothing queued in the
    // server.
    const double loaded_latency = conditions.connections * conditions.streams / full.requests_per_second;
    if (light_latency(standing) > 0.7 * loaded_latency) return {Bottleneck::connections};
    return {full.cpus.server && !server.busy_polls ? Bottleneck::waiting : Bottleneck::unknown};
}

Capacity what_gave_way(const ServerResult& server, const Standing& standing, Limits limits,
                       const Conditions& conditions) {
    if (!standing.lowest_missed) return {};
    // A server with no CPU to spare is slow to recover from any stall, so that is its own limit.
    const LevelRuns& missed = standing.levels.at(*standing.lowest_missed);
    const double busy = mean_over(missed.counted, [](const Step& step) {
        double all = step.cpus.server.value_or(0);
        for (const auto& [name, used] : step.cpus.dependencies) all += used;
        return all;
    });
    if (missed.by_host &&
        (server.busy_polls || busy < full_share * static_cast<double>(conditions.server_cpus.size())))
        return {Bottleneck::host};
    if (standing.missed_by_errors) return {Bottleneck::errors};
    Capacity found = limit_of_full_load(server, standing, conditions);
    // Far below full load, a queue breaks only a tight limit. Its tail falls as exp(-(1 - load) × time /
    // work).
    const FullLoad& full = server.search->full_load;
    const double load = rate_at(*standing.lowest_missed) / full.requests_per_second;
    const double work_us =
        1e6 * static_cast<double>(conditions.server_cpus.size()) / full.requests_per_second;
    const bool is_tight = std::ranges::any_of(limits, [&](const Limit& limit) {
        return limit.latency_us &&
               (1 - load) * *limit.latency_us / work_us < -1.5 * std::log(limit.allowed_share);
    });
    if (load >= 0.4) return found;
    if (found.gave_way == Bottleneck::connections && standing.highest_held) return found;
    if (is_tight && !is_not_the_server(*found.gave_way)) return found;
    // A control has nothing to wait for.
    return {server.name == ceiling_name(conditions.protocol) ? Bottleneck::host : Bottleneck::waiting};
}

/// Whether the ceiling, with room to spare, missed about the same rate.
bool ceiling_misses_too(const Run& run, const Standing& own, Limits limits) {
    const ServerResult* ceiling = run.server(ceiling_name(run.conditions.protocol));
    if (ceiling == nullptr || !own.lowest_missed || own.missed_by_errors) return false;
    const auto missed = standing_of(*ceiling->search, limits).lowest_missed;
    return missed && *missed <= *own.lowest_missed + levels_to_double / 2 &&
           ceiling->search->full_load.requests_per_second > 2.5 * rate_at(*missed);
}

Figure capacity_figure(const ServerResult& server, const Standing& standing, Limits limits) {
    if (!standing.highest_held) {
        if (!standing.lowest_missed)
            return Figure::missing("no run could be counted in the time: raise --max-time");
        return Figure::missing(fmt::format("no rate holds the limits, down to {:g} req/s{}",
                                           rate_at(*standing.lowest_missed),
                                           standing.lowest_missed > lowest_level(*server.search, limits)
                                               ? ", which is as far as --max-time reached"
                                               : ""));
    }
    const double good =
        1 - mean_over(standing.levels.at(*standing.highest_held).counted, &Step::failed_share);
    const auto goodput = [good](std::optional<Level> level) {
        return level ? std::optional{good * rate_at(*level)} : std::nullopt;
    };
    Figure figure{.value = goodput(standing.highest_held), .method = Method::search};
    // Where time left no level with several runs that agree, one with a single run stands in.
    std::optional<Level> low = standing.always_held;
    std::optional<Level> high = standing.always_missed;
    for (const auto& [level, runs] : standing.levels) {
        if (runs.counted.empty()) continue;
        if (!standing.always_held && level <= standing.highest_held && runs.held == runs.counted.size())
            low = level;
        if (!high && level > standing.highest_held && runs.held == 0) high = level;
    }
    figure.low = goodput(low);
    if (!server.capacity->at_least) figure.high = goodput(high);
    return figure;
}

void note_doubts(const ServerResult& server, const Standing& standing, Limits limits,
                 std::vector<Problem>& problems) {
    if (!standing.highest_held) return;
    const auto note = [&](ProblemCode code, std::string message) {
        problems.push_back({.code = code, .server = server.name, .message = std::move(message)});
    };
    if (server.capacity->at_least)
        note(ProblemCode::at_least,
             "The measurement gave way before the server did, so its capacity may be higher.");
    if (server.name != subject_name() && server.name != name_of(Side::base) &&
        server.name != name_of(Side::head))
        return;
    if (!standing.is_narrow() ||
        !is_confirmed(standing, *standing.highest_held, std::min(server.search->repeats, 2U), limits))
        note(ProblemCode::out_of_time,
             "--max-time ran out before that rate was narrowed down and confirmed. Raise it.");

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
        const Standing standing = standing_of(server.search.value(), limits);
        Capacity& capacity = server.capacity.emplace(what_gave_way(server, standing, limits, run.conditions));
        if (ceiling_misses_too(run, standing, limits)) capacity = {Bottleneck::host};
        capacity.at_least =
            standing.highest_held && (!capacity.gave_way || is_not_the_server(*capacity.gave_way));
        capacity.curve = curve_of(standing, limits, run.conditions);
        server.metrics[Metric::capacity_per_second] = capacity_figure(server, standing, limits);
        for (const CurvePoint& point : capacity.curve) {
            if (point.holds) server.cpu_busy_share = point.cpu_busy_share;
        }
        note_doubts(server, standing, limits, problems);
    }
}

}  // namespace layerbench
