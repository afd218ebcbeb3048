#include "harness/analysis/capacity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "harness/analysis/latency.hpp"
#include "harness/analysis/statistics.hpp"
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

/// Whose CPU was full, if anyone's.
std::optional<Capacity> out_of_cpu(const ServerResult& server, const CpuUse& used) {
    const FullLoad& full = server.search->full_load;
    const double own = server.busy_polls ? 0 : used.server.value_or(0) / full.server_cpus;
    if (used.generator_is_full && own < 0.97) return Capacity{Bottleneck::generator};
    if (own >= full_share) return Capacity{Bottleneck::server_cpu};
    if (!server.busy_polls && used.busiest_thread >= full_share) return Capacity{Bottleneck::one_reactor};

    double others = 0;
    std::pair<double, std::string> busiest;
    for (const auto& [name, cpus] : used.dependencies) {
        others += cpus;
        busiest = std::max(busiest, {cpus, name});
    }
    const Capacity dependency{Bottleneck::dependency, busiest.second};
    // One that sits at just one CPU has a single thread.
    if (std::abs(busiest.first - 1) < 0.05 ||
        (full.dependency_cpus > 0 && others >= full_share * full.dependency_cpus))
        return dependency;
    if (full.dependency_cpus > 0 || own + others / full.server_cpus < full_share) return std::nullopt;
    return busiest.first / full.server_cpus > own ? dependency : Capacity{Bottleneck::server_cpu};
}

/// Whether the ceiling, with room to spare, missed about the same rate more than once.
bool ceiling_misses_too(const Run& run, Level own, Limits limits) {
    const ServerResult* ceiling = run.server(ceiling_name(run.conditions.protocol));
    if (ceiling == nullptr) return false;
    const Standing standing = standing_of(*ceiling->search, limits);
    const auto missed = standing.lowest_missed;
    const auto misses = std::ranges::count_if(ceiling->search->steps, [&](const Step& step) {
        return !holds(step, limits) && step.rate_per_second <= 2 * rate_at(own);
    });
    return missed && *missed <= own + levels_to_double / 2 && misses >= 2 &&
           ceiling->search->full_load.goodput_per_second > 2.5 * rate_at(*missed);
}

Capacity what_gave_way(const Run& run, const ServerResult& server, const Standing& standing, Limits limits) {
    if (!standing.lowest_missed) return {};
    if (standing.missed_by_errors) return {Bottleneck::errors};
    // A server with no CPU to spare is slow to recover from any stall, so that is its own limit.
    const LevelRuns& missed = standing.levels.at(*standing.lowest_missed);
    if (const auto found = out_of_cpu(server, missed.counted.back()->cpus)) return *found;
    if (missed.by_host || ceiling_misses_too(run, *standing.lowest_missed, limits)) return {Bottleneck::host};

    // Otherwise it is the queue for what runs out at full load. Far below that, a queue breaks only a tight
    // limit: its tail falls as exp(-(1 - load) × time / work).
    const FullLoad& full = server.search->full_load;
    const double load = rate_at(*standing.lowest_missed) / full.goodput_per_second;
    const double work_us = 1e6 * full.server_cpus / full.goodput_per_second;
    const bool is_tight = std::ranges::any_of(limits, [&](const Limit& limit) {
        return limit.latency_us &&
               (1 - load) * *limit.latency_us / work_us < -1.5 * std::log(limit.allowed_share);
    });
    if (const auto found = out_of_cpu(server, full.cpus)) {
        if (load >= 0.4 || is_tight) return *found;
    } else {
        // By Little's law. If a reply takes about as long with every connection in use, nothing queued in the
        // server.
        const double loaded_latency =
            run.conditions.connections * run.conditions.streams / full.goodput_per_second;
        if (standing.highest_held && light_latency(standing) > 0.7 * loaded_latency)
            return {Bottleneck::connections};
        if (!full.cpus.server || server.busy_polls) return {Bottleneck::unknown};
    }
    // A control has nothing to wait for.
    return {server.name == ceiling_name(run.conditions.protocol) ? Bottleneck::host : Bottleneck::waiting};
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
    if (next_to_narrow(*server.search, limits) ||
        (standing.highest_held &&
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
        const Standing standing = standing_of(server.search.value(), limits);
        Capacity& capacity = server.capacity.emplace(what_gave_way(run, server, standing, limits));
        capacity.at_least =
            standing.highest_held && (!capacity.gave_way || is_not_the_server(*capacity.gave_way));
        capacity.curve = curve_of(standing, limits, server.search->full_load.server_cpus);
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
