#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "harness/measure/checks/client_plan.hpp"
#include "harness/measure/examine.hpp"
#include "harness/subject/launcher.hpp"
#include "harness/system/footprint.hpp"
#include "loadgen/schedule.hpp"

// The steps of the checks. Each loads its servers in turn, in small portions, so that all meet the same host.
namespace layerbench {

/// A running server, and what the steps have read of it.
struct CheckedServer {
    Server* server;
    Duration start_time{0};
    std::map<Metric, CheckSeries> series;
    std::optional<Age> age;
    bool is_spoilt = false;  ///< It failed in its latest step, so the next needs another process.

    /// Its CPU time in nanoseconds, once it has gone back to sleep.
    [[nodiscard]] double cpu_ns() const { return in_ns(server->tree().settle(10ms).cpu); }

    /// What it holds once it has gone back to sleep. All zero if that cannot be read.
    [[nodiscard]] Footprint footprint() const {
        server->tree().settle(10ms);
        return read_footprint(server->tree()).value_or(Footprint{});
    }

    [[nodiscard]] bool keeps_connections() const { return layerbench::keeps_connections(server->subject()); }

    /// Up to `most` of the profile's connections, which are known to be within its means.
    [[nodiscard]] unsigned safe_connections(unsigned most) const {
        return std::min(server->setup().profile.load.connections, most);
    }

    void mark_unavailable(CheckStep step, const std::string& reason) {
        for (const Metric metric : Metric::all()) {
            if (metric.is_check() && metric->checking.step == step) series[metric] = {.unavailable = reason};
        }
    }
};

using CheckedServers = std::vector<CheckedServer>;

/// What is the same for all the servers in a pass, even where they run one after another.
struct StepPlan {
    Duration loaded_latency{0};  ///< The slowest server's.
    bool polls = false;
    bool brief = false;     ///< Only for the figures of a table, with no verdict to reach.
    bool confirms = false;  ///< An earlier pass found something, so a cache is given longer to fill.
    bool by_turns = false;  ///< Several servers, one after another.
    ClientPlan clients;

    /// As many volleys as the slowest server answers in about this time, and at least one.
    [[nodiscard]] loadgen::Burst volleys_for(Duration time) const {
        const auto that_fit = time / std::max<Duration>(loaded_latency, 10us);
        return {.volleys = static_cast<unsigned>(std::max<std::int64_t>(that_fit, 1)), .spin = polls};
    }
};

/// Calls `step` with each server's place, in an order that turns round with each `round`.
template <typename Step>
void in_turn(const CheckedServers& servers, std::size_t round, Step step) {
    for (std::size_t i = 0; i < servers.size(); ++i) step(round % 2 == 0 ? i : servers.size() - 1 - i);
}

/// How fast a level rose for each unit of work, in each quarter of the second half. The first half is left to
/// warming up. `least_total` is the smallest rise that counts.
CheckSeries growth_in_second_half(const std::vector<double>& levels, const std::vector<double>& work,
                                  double least_total);

/// Below this, a rise in memory may be the allocator's rounding.
inline constexpr double least_growth_bytes = 256e3;

/// A step ends early once a server has grown by this much, to spare the host.
inline constexpr double most_growth_bytes = 512e6;

void weigh(CheckedServers& servers, const StepPlan& plan);
void churn(CheckedServers& servers, const StepPlan& plan);
void crowd(CheckedServers& servers, const StepPlan& plan);
void watch_quiet(CheckedServers& servers, const StepPlan& plan);
void watch_throttling(CheckedServers& servers, const StepPlan& plan);
void time_streams(CheckedServers& servers, const StepPlan& plan);
void run_on_several_cpus(CheckedServers& servers, const StepPlan& plan);
void read_slowly(CheckedServers& servers, const StepPlan& plan);
void send_slowly(CheckedServers& servers, const StepPlan& plan);
void hang_up(CheckedServers& servers, const StepPlan& plan);
void expect_continue(CheckedServers& servers, const StepPlan& plan);
void offer_compression(CheckedServers& servers, const StepPlan& plan);
void come_at_once(CheckedServers& servers, const StepPlan& plan);
void run_out_of_descriptors(CheckedServers& servers, const StepPlan& plan);

}  // namespace layerbench
