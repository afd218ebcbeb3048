#include "harness/measure/profile/explaining.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/profile/why.hpp"
#include "harness/measure/counts/callgrind.hpp"
#include "harness/measure/counts/pacer.hpp"
#include "harness/measure/profile/call_graph.hpp"
#include "harness/measure/profile/own_code.hpp"
#include "harness/measure/profile/own_costs.hpp"
#include "harness/measure/profile/profiling.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

// Stopping a server that is cut off takes up to a second more, and there may be two.
constexpr Duration time_for_cause = 13s;
constexpr const char* too_long = "it would have taken too long";

constexpr Duration time_sampled = 750ms;  // For each side.

constexpr unsigned most_explained_requests = 100;
constexpr Duration longest_explained_window = 400ms;
constexpr std::size_t functions_located = 40;

/// Two windows of requests, each as many as `requests` says. If that is zero, the warm-up sets it.
ProfiledRounds executed_by(Launcher& launcher, const Subject& subject, std::optional<unsigned> route,
                           unsigned& requests) {
    if (subject.spec.running_at) throw std::runtime_error{"it needs a process of its own"};
    Callgrind callgrind{subject};
    const auto server = launcher.start(subject, callgrind.instrument(true));
    Pacer pacer{*server};
    if (route) pacer.focus_on(*route);
    const auto send_for_a_while = [&pacer](unsigned most) {
        unsigned sent = 0;
        for (const auto end = Clock::now() + longest_explained_window;
             sent < most && (sent < 2 || Clock::now() < end); ++sent)
            pacer.send(1);
        return sent;
    };
    const bool leads = requests == 0;
    leads ? void(requests = send_for_a_while(most_explained_requests)) : pacer.send(requests);
    callgrind.dumps(server->tree());

    const OwnCode code{subject};
    ProfiledRounds windows(2, {.requests = requests});
    for (ProfiledRound& window : windows) {
        pacer.send(requests);
        for (const std::string& dump : callgrind.dumps(server->tree()))
            add_call_graph(
                dump, [&code](const Frame& frame) { return code.is_own(frame); }, window.stacks);
    }
    const auto is_named = [](const auto& each) {
        return each.first.back().offset != 0 && !each.first.back().function.empty();
    };
    if (std::ranges::none_of(windows[0].stacks, is_named))
        throw std::runtime_error{"the program has no symbols: do not strip it"};
    return windows;
}

/// Looking up every line would take seconds, so only the functions that changed most are kept.
void keep_changed(std::vector<ProfiledRounds>& sides) {
    std::map<std::string, double> changes;
    for (std::size_t side = 0; side < sides.size(); ++side) {
        for (const ProfiledRound& window : sides[side]) {
            for (const auto& [stack, weight] : window.stacks)
                changes[stack.back().function] += side == 0 ? -weight.period : weight.period;
        }
    }
    std::vector<double> sizes{1};
    for (const auto& [function, change] : changes) sizes.push_back(std::abs(change));
    std::ranges::sort(sizes, std::greater{});
    const double least = std::max(1.0, sizes[std::min(functions_located, sizes.size()) - 1]);
    for (ProfiledRounds& side : sides) {
        for (ProfiledRound& window : side)
            std::erase_if(window.stacks, [&](const auto& each) {
                return std::abs(changes.at(each.first.back().function)) < least;
            });
    }
}

std::optional<unsigned> deciding_route(const Setup& setup, const Comparison& comparison) {
    const std::string name = changed_route(comparison);
    for (unsigned route = 0; route < setup.scenario.mix_size() && !name.empty(); ++route) {
        if (setup.traffic.routes[route].name == name) return route;
    }
    return std::nullopt;
}

std::vector<OwnCosts> instructions_of(Launcher& launcher, const std::vector<Subject>& sides,
                                      const Comparison& comparison, Clock::time_point deadline) {
    std::vector<ProfiledRounds> executed(2);
    unsigned requests = 0;
    const std::size_t dearer = explained_direction(comparison) == Verdict::worse ? 1 : 0;
    // If one side takes half of the time, the other would not finish.
    const auto halfway = Clock::now() + (deadline - Clock::now()) / 2;
    for (const std::size_t side : {dearer, 1 - dearer}) {
        const auto count = [&] {
            launcher.problems().without_stops([&] {
                executed[side] = executed_by(launcher, sides[side],
                                             deciding_route(launcher.setup(), comparison), requests);
            });
        };
        if (!run_until(side == dearer ? halfway : deadline, count)) throw std::runtime_error{too_long};
    }
    std::vector<double> totals(2);
    for (std::size_t side = 0; side < 2; ++side) {
        for (const ProfiledRound& window : executed[side]) {
            for (const auto& [stack, weight] : window.stacks)
                totals[side] += weight.period / (2.0 * requests);
        }
    }
    keep_changed(executed);
    std::vector<OwnCosts> costs;
    for (std::size_t side = 0; side < 2; ++side) {
        locate_stacks(executed[side], OwnCode{sides[side], true});
        costs.emplace_back(own_costs_in(executed[side], CostBasis::instructions, Booking::whole_server))
            .total_per_request = totals[side];
    }
    return costs;
}

/// The load is like that of the row which changed: a lap's volleys, or else all the connections.
std::vector<OwnCosts> sampled_costs(Launcher& launcher, const std::vector<Subject>& sides, const Run& run,
                                    CostBasis basis, Progress& progress) {
    const Comparison& comparison = run.comparisons.front();
    const bool is_in_laps = run.plan && run.contrast(comparison.head, Metric::cpu_ns_per_request).verdict ==
                                            explained_direction(comparison);
    const ProfilePlan plan{.basis = basis,
                           .perf = choose_perf_setup(Unwinding::dwarf),
                           .duration = time_sampled,
                           .route = deciding_route(launcher.setup(), comparison),
                           .volley_connections = is_in_laps ? run.plan->volley_connections
                                                            : launcher.setup().profile.load.connections,
                           .instrument = {.on_wide_cpus = is_on_several_cpus(comparison)}};
    std::vector<OwnCosts> costs;
    for (const ProfiledRounds& side : profile_subjects(launcher, sides, plan, progress)) {
        OwnCosts& own = costs.emplace_back(own_costs_in(side, basis, Booking::whole_server));
        if (basis == CostBasis::cpu)
            own.total_per_request = side[0].cpu_ns / static_cast<double>(side[0].requests);
    }
    return costs;
}

}  // namespace

void look_for_cause(Launcher& launcher, const std::vector<Subject>& sides, const Rule& rule,
                    RunSamples& samples, Progress& progress) {
    const auto deadline = Clock::now() + time_for_cause;
    for (Run run = analyse(samples, rule).run; const auto basis = next_basis(run);
         run = analyse(samples, rule).run) {
        const bool counts = basis == CostBasis::instructions;
        std::vector<OwnCosts> costs(2, {.unavailable = too_long});
        if (run.servers[1].own_costs.empty()) progress.stage("looking for the cause");
        try {
            if (counts) {
                costs = instructions_of(launcher, sides, run.comparisons.front(), deadline);
            } else {
                run_until(deadline, [&] { costs = sampled_costs(launcher, sides, run, *basis, progress); });
            }
        } catch (const InvalidRun&) {
            costs.assign(2, {.unavailable = counts ? "valgrind could not run the server"
                                                   : "the server failed under perf"});
        } catch (const std::exception& obstacle) {
            costs.assign(2, {.unavailable = obstacle.what()});
        }
        for (std::size_t side = 0; side < 2; ++side) samples.servers[side].own_costs[*basis] = costs[side];
    }
    progress.expect(0s);
}

}  // namespace layerbench
