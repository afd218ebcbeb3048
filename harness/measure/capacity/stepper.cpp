#include "harness/measure/capacity/stepper.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/inside.hpp"
#include "harness/analysis/ladder/turns.hpp"
#include "harness/analysis/latency.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/ladder/turn.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr int most_warming_bursts = 10;
constexpr Duration longest_drain = 1s;
constexpr Duration longest_recovery = 15s;

CpuUse cpu_use_in(const Turn& turn, bool generator_is_full) {
    CpuUse use{.generator_is_full = generator_is_full};
    if (turn.server_cpu_ns) use.server = *turn.server_cpu_ns / turn.wall_ns;
    for (const double ns : turn.thread_cpu_ns)
        use.busiest_thread = std::max(use.busiest_thread, ns / turn.wall_ns);
    for (const auto& [name, ns] : turn.dependency_cpu_ns) use.dependencies[name] = ns / turn.wall_ns;
    return use;
}

/// A request that the server refused, or read and closed the connection on, has failed, though it was then
/// sent again.
double failed_share_in(const WatchedBurst& seen) {
    const Turn& turn = seen.turn;
    return failures_in(turn.requests,
                       std::min(turn.requests, turn.failures.value_or(0) + seen.report.dropped),
                       turn.inside.value_or(Inside{}))
        .share();
}

/// Replies a second that did not fail.
double goodput_in(const WatchedBurst& seen) {
    return rate_of(seen.turn) * (1 - failed_share_in(seen));
}

double share_above(const loadgen::Histogram& histogram, double us) {
    return static_cast<double>(histogram.count_above(from_ms(us / 1e3))) /
           std::max(1.0, static_cast<double>(histogram.count()));
}

/// Under more load than is served, latency climbs at the rate of the surplus, or requests are left unsent.
double backlog_in(const LoadReport& report, Duration time) {
    const double unsent = static_cast<double>(report.unsent) /
                          std::max(1.0, static_cast<double>(report.requests + report.unsent));
    if (report.second_half.count() == 0 || report.latency.count() == 0) return unsent;
    // Where replies are spread widely, two medians differ by chance.
    const Duration later =
        *report.second_half.quantile(percentile_bounds(0.5, 2 * report.second_half.count()).low);
    return std::max(unsent, seconds(later - *report.latency.quantile(0.5)) / seconds(time / 4));
}

std::vector<LatencyCount> latencies_in(const loadgen::Histogram& histogram) {
    std::map<double, std::uint64_t> counts;
    for (const auto& [time, count] : histogram.entries()) {
        const double near_ns = std::exp2(std::round(32 * std::log2(std::max(in_ns(time), 1.0))) / 32);
        counts[std::round(near_ns / 100) / 10] += count;
    }
    std::vector<LatencyCount> all;
    all.reserve(counts.size());
    for (const auto& [us, count] : counts) all.push_back({us, count});
    return all;
}

}  // namespace

void Stepper::get_ready() {
    const bool is_new = !server_;
    if (is_new) server_ = launcher_.start(subject_, {.reads_probe = true});
    if (std::exchange(is_paused_, false)) server_->tree().resume();
    if (!load_) load_ = sources_.open(*server_, conditions_);
    if (!usual_) usual_ = take_pulse();
    if (is_new && warmup_ > 0s) load_->warm_up(warmup_);
    wait_for_recovery();
}

/// It also leaves every connection open and just used, and the server at rest.
Stepper::Health Stepper::take_pulse() {
    const LoadReport report = load_->run({.time = 1min, .volleys = 1});
    server_->tree().settle(subject_.traits.busy_polls ? 0s : longest_drain);
    server_->dependencies().settle();
    return {report.latency.quantile(0.5).value_or(0s),
            static_cast<double>(report.failures + report.dropped) / static_cast<double>(report.requests)};
}

/// An overload can outlast its end, in a queue, a dependency or an open circuit breaker. The next step would
/// be blamed for that. Returns how long it waited.
Duration Stepper::wait_for_recovery() {
    const auto began = Clock::now();
    for (Duration pause = 20ms;; pause = std::min<Duration>(2 * pause, 1s)) {
        const Health now = take_pulse();
        if (now.median <= 3 * usual_->median + 2ms && now.failed_share <= 2 * usual_->failed_share + 0.05)
            break;
        if (Clock::now() > began + longest_recovery) {
            usual_ = now;  // It has changed for good.
            break;
        }
        pause_for(pause);
    }
    return Clock::now() - began;
}

WatchedBurst Stepper::load_until_warm(Duration longest) {
    const auto deadline = Clock::now() + longest;
    get_ready();
    auto began = Clock::now();
    if (subject_.spec.warmup) load_->warm_up(*subject_.spec.warmup);
    const loadgen::Burst burst{
        .time =
            std::clamp<Duration>(from_seconds(conditions_.duration_s) / 6, 3 * subject_.traits.loaded_latency,
                                 std::max<Duration>(1s, 3 * subject_.traits.loaded_latency)),
        .spin = launcher_.setup().allows_polling()};
    const auto take_burst = [&] {
        began += wait_for_recovery();
        return watch_burst(*server_, *load_, burst);
    };
    WatchedBurst best = take_burst();
    for (int count = 1; count < most_warming_bursts && Clock::now() < deadline; ++count) {
        WatchedBurst seen = take_burst();
        const double gain = goodput_in(seen) / std::max(goodput_in(best), 1.0);
        if (gain > 1) best = std::move(seen);
        if (gain < 1.05 && count >= 2) break;
    }
    warmup_ = Clock::now() - began;
    return best;
}

FullLoad Stepper::warm_up(Duration longest) {
    WatchedBurst best;
    launcher_.problems().without_stops([&] {
        // Later processes get the time that this one took, so it must start cold.
        load_.reset();
        server_.reset();
        warmup_ = 0s;
        best = load_until_warm(longest);
    });

    const Setup& setup = launcher_.setup();
    // A server that was found running may use any CPU, but the generator keeps its own busy.
    const auto is_free = [&](int cpu) { return std::ranges::count(setup.cpus.load, cpu) == 0; };
    const std::size_t cpus =
        subject_.spec.running_at
            ? std::min<std::size_t>(cpus_within_reach(best.turn, conditions_),
                                    std::ranges::count_if(conditions_.server_cpus, is_free))
            : setup.cpus.server.size();
    return {std::max(goodput_in(best), std::min(rate_of(best.turn), 1.0)),
            cpu_use_in(best.turn, best.report.client_bound),
            static_cast<unsigned>(std::max<std::size_t>(cpus, 1)),
            static_cast<unsigned>(
                setup.dependency_cpus() == setup.cpus.server ? 0 : setup.dependency_cpus().size())};
}

Step Stepper::take(double rate, Duration time, Limits limits, unsigned round, std::uint64_t seed) {
    LoadSpec offered = launcher_.setup().profile.load;
    offered.rate = rate;
    offered.arrivals = conditions_.arrivals;
    loadgen::Burst burst = offered_burst(offered, time, seed);
    burst.seed = seed;
    burst.spin = launcher_.setup().allows_polling();
    WatchedBurst seen;
    bool is_retaken = false;
    launcher_.problems().without_stops([&] {
        if (std::exchange(is_retaken, true)) load_.reset();  // The server may have closed its connections.
        get_ready();
        seen = watch_burst(*server_, *load_, burst);
    });
    server_->check_alive();
    const Turn& turn = seen.turn;
    Step step{.round = round,
              .rate_per_second = rate,
              .seconds = seconds(time),
              .backlog_share = backlog_in(seen.report, time),
              .contaminated = contamination_of(turn),
              .failed_share = failed_share_in(seen),
              // One that may sleep wakes early and polls, which would read as work.
              .cpus = cpu_use_in(turn, seen.report.client_bound && conditions_.load_via.empty() &&
                                           launcher_.setup().allows_polling()),
              .latencies = latencies_in(seen.report.latency)};
    for (const Limit& limit : limits) {
        step.beyond.push_back(limit.latency_us ? share_above(seen.report.latency, *limit.latency_us)
                                               : step.failed_share);
        const double threat_us = limit.latency_us.value_or(0) / 4;
        // Steal time comes in ticks, and many stalls too short to matter add up to one.
        const double stolen_share = (in_ns(seen.stolen - stat_tick) - threat_us * 1e3) / turn.wall_ns;
        step.stalled.push_back(
            limit.latency_us ? std::max(share_above(seen.report.lateness, threat_us), stolen_share) : 0);
    }
    return step;
}

void Stepper::make_way() {
    // New connections also fall on the reactors anew, so no side keeps a lucky spread.
    if (!load_) return;
    if (subject_.traits.login_time < 100ms || !conditions_.load_via.empty() || is_exclusive(subject_)) {
        load_->finish();
        load_.reset();
    }
    if (is_exclusive(subject_)) return server_.reset();
    is_paused_ = subject_.traits.busy_polls;
    if (is_paused_) server_->tree().pause();
}

}  // namespace layerbench
