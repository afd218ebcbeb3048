// What a server holds when it is warm, and how fast that grows.

#include <algorithm>
#include <deque>

#include "harness/load/builtin_load.hpp"
#include "harness/measure/checks/check_steps.hpp"

namespace layerbench {

CheckSeries growth_in_second_half(const std::vector<double>& levels, const std::vector<double>& work,
                                  double least_total) {
    const auto eighth = [&](std::size_t number) { return (levels.size() - 1) * number / 8; };
    CheckSeries growth{.resolution = least_total / (work.back() - work[eighth(4)])};
    for (std::size_t part = 4; part < 8; ++part) {
        const std::size_t from = eighth(part);
        const std::size_t to = eighth(part + 1);
        if (to > from) growth.values.push_back((levels[to] - levels[from]) / (work[to] - work[from]));
    }
    return growth;
}

void weigh(CheckedServers& servers, const StepPlan& plan) {
    std::deque<BuiltinLoad> loads;
    for (CheckedServer& each : servers)
        loads.emplace_back(*each.server).tally(plan.volleys_for(plan.brief ? 20ms : 50ms));
    for (CheckedServer& each : servers)
        each.series[Metric::resident_bytes] = {{each.footprint().resident_bytes}};
}

}  // namespace layerbench
