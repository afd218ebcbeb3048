// Waiting that sustained load hides: stalls, slow wake-ups, and streams that are held back.

#include <algorithm>
#include <deque>

#include "harness/load/builtin_load.hpp"
#include "harness/measure/checks/check_steps.hpp"
#include "harness/measure/examine.hpp"
#include "harness/subject/visitor.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

/// A little over a second, so that each holds a stall that comes once a second.
constexpr Duration quiet_window = 1050ms;
constexpr std::size_t quiet_windows = 2;
constexpr Duration quiet_pace = 1ms;
constexpr std::size_t pauses = 16;
constexpr std::size_t streams_timed = 10;

/// When the reply's bytes up to this offset had all come.
double arrival_us(const loadgen::Fetched& fetched, std::size_t offset) {
    std::size_t received = 0;
    for (const loadgen::Arrival& arrival : fetched.arrivals) {
        received += arrival.bytes;
        if (received > fetched.reply.interim_bytes + offset) return *in_us(arrival.after);
    }
    return *in_us(fetched.arrivals.back().after);
}

/// The entry with the most weight among those that any of the servers streams, or else the main one.
unsigned entry_to_time(const CheckedServers& servers) {
    const loadgen::Scenario& scenario = servers.front().server->setup().scenario;
    std::vector<unsigned> streamed;
    for (const CheckedServer& each : servers) {
        std::ranges::copy_if(
            streamed_routes(each.server->subject()), std::back_inserter(streamed),
            [&](unsigned route) { return scenario.routes[route].role == loadgen::Route::Role::entry; });
    }
    if (streamed.empty()) return scenario.main_entry();
    return std::ranges::max(streamed, {}, [&](unsigned entry) { return scenario.routes[entry].weight; });
}

}  // namespace

void watch_quiet(CheckedServers& servers, const StepPlan& plan) {
    std::deque<BuiltinLoad> loads;
    // Always the same route, or a slow one would pass for a stall.
    const loadgen::Burst one{.requests = 1,
                             .whole_visits = true,
                             .entry = servers.front().server->setup().scenario.main_entry(),
                             .spin = plan.polls};
    for (CheckedServer& each : servers) loads.emplace_back(*each.server, Connections::one).tally(one);
    const auto ask = [&](std::size_t place) { return loads[place].tally(one).latency.max(); };

    std::vector<loadgen::Histogram> latencies(servers.size());
    std::vector<std::vector<Duration>> worst(servers.size());
    std::size_t round = 0;
    for (std::size_t window = 0; window < quiet_windows; ++window) {
        for (auto& own : worst) own.emplace_back(0);
        for (const auto end = Clock::now() + quiet_window; Clock::now() < end; pause_for(quiet_pace)) {
            in_turn(servers, round++, [&](std::size_t place) {
                const Duration latency = ask(place);
                latencies[place].record(latency);
                worst[place].back() = std::max(worst[place].back(), latency);
            });
        }
    }
    in_turn(servers, 0, [&](std::size_t place) {
        // The host stalls too, so only what every window had is the server's, unless it is very long.
        const auto [least, most] = std::ranges::minmax(worst[place]);
        const Duration usual = std::min(least, *latencies[place].quantile(0.5));
        servers[place].series[Metric::stall_us] = {{*in_us(least - usual)}};
        std::vector<double>& longest =
            servers[place].series[Metric::longest_stall_us].values;  // With the life's.
        longest = {std::max(longest.empty() ? 0 : longest.front(), *in_us(most - usual))};
    });

    std::vector<loadgen::Histogram> after_pause(servers.size());
    for (std::size_t pause = 0; pause < pauses; ++pause) {
        // Of odd lengths, so that they do not keep step with a server's own timer.
        pause_for(20ms + pause * 5'700us);
        in_turn(servers, pause, [&](std::size_t place) { after_pause[place].record(ask(place)); });
    }
    in_turn(servers, 0, [&](std::size_t place) {
        // A server that sleeps between polls is caught asleep only some of the time.
        servers[place].series[Metric::latency_after_pause_us] = {{*in_us(after_pause[place].quantile(0.8))}};
    });
}

void time_streams(CheckedServers& servers, const StepPlan& /*plan*/) {
    const unsigned entry = entry_to_time(servers);
    const auto end = Clock::now() + 1s;
    for (std::size_t round = 0; round < streams_timed && (round < 3 || Clock::now() < end); ++round) {
        in_turn(servers, round, [&](std::size_t place) {
            const loadgen::Fetched fetched =
                Visitor{*servers[place].server}.visit(entry, static_cast<unsigned>(round)).front();
            const std::size_t body = fetched.raw.find("\r\n\r\n") + 4;
            auto& series = servers[place].series;
            series[Metric::first_byte_us].values.push_back(arrival_us(fetched, body));
            series[Metric::half_body_us].values.push_back(
                arrival_us(fetched, (body + fetched.raw.size() - 1) / 2));
        });
    }
}

}  // namespace layerbench
