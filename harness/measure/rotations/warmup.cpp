#include "harness/measure/rotations/warmup.hpp"

#include <algorithm>

#include "harness/analysis/statistics.hpp"
#include "harness/measure/rotations/volleys.hpp"

namespace layerbench {
namespace {

constexpr unsigned laps_in_stage = 3;
constexpr std::uint64_t stage_growth = 3;

// Servers that show no drift are watched for so many requests, or for this long if that comes first. Those
// that do are watched for up to the last. Times are for each server.
constexpr std::uint64_t watched_requests = 30'000;
constexpr Duration watched_time = 600ms;
constexpr Duration longest_watch = 1500ms;

/// Empty if a server's CPU time cannot be read.
Stage take_stage(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed) {
    Stage stage;
    for (RotatedServer& each : servers) {
        stage.requests = std::max(stage.requests, each.requests());
        each.samples() = {};
    }
    for (unsigned lap = 0; lap < laps_in_stage; ++lap) take_lap(servers, plan, seed + lap);
    for (RotatedServer& each : servers) {
        if (each.samples().readings.contains(Metric::cpu_ns_per_request))
            stage.cpu_ns.push_back(each.samples().readings.at(Metric::cpu_ns_per_request));
    }
    return stage;
}

}  // namespace

std::uint64_t requests_until_warm(RotatedServers& servers, const RotationPlan& plan, std::uint64_t seed) {
    RotationPlan ageing = plan;
    ageing.route_batches.clear();
    warm_up(servers, ageing, seed);
    ageing.warmup_ms = 0;
    const auto began = Clock::now();
    std::vector<Stage> stages;
    for (;;) {
        const Stage& last = stages.emplace_back(take_stage(servers, ageing, seed));
        if (last.cpu_ns.empty()) return 0;
        const std::size_t warm = first_warm_stage(stages);
        const bool still_drifts = warm > 0 && warm + 1 == stages.size();
        const Duration spent = (Clock::now() - began) / std::ssize(servers);
        const Duration limit = warm > 0 ? longest_watch : watched_time;
        if (spent > limit * 0.9 || (!still_drifts && last.requests >= watched_requests))
            return warm == 0 ? 0 : stages[warm].requests;

        const std::uint64_t served =
            std::ranges::max_element(servers, {}, &RotatedServer::requests)->requests();
        const auto that_fit =
            static_cast<std::uint64_t>(static_cast<double>(served) * seconds(limit) / seconds(spent));
        ageing.warmup_requests =
            std::min({served * stage_growth, that_fit, still_drifts ? UINT64_MAX : watched_requests});
        warm_up(servers, ageing, seed);
    }
}

ServerFacts facts_when_warm(ServerFacts facts, RotatedServer& watched, const RotationPlan& plan,
                            std::uint64_t warmup_requests) {
    facts.start_time = std::min(facts.start_time, watched.start_time());
    facts.warming_time = facts.between_replies * static_cast<Duration::rep>(warmup_requests);
    if (warmup_requests == 0) return facts;
    const LoadReport report = watched.run({.time = 10ms, .whole_visits = true, .spin = plan.polls});
    facts.between_replies = std::min(facts.between_replies, from_seconds(1 / report.steady_rate));
    const std::vector<double>& lone_us = watched.samples().readings.at(Metric::unloaded_latency_p50_us);
    facts.lone_reply = std::min(facts.lone_reply, from_ms(median(lone_us) / 1e3));
    return facts;
}

}  // namespace layerbench
