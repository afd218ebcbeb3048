// Whether a container runs into its CPU quota.

#include "harness/load/builtin_load.hpp"
#include "harness/measure/checks/check_steps.hpp"
#include "harness/system/host_load.hpp"

namespace layerbench {

/// In a rotation each side rests for half of the time, which would hide a quota. So each is loaded alone, for
/// several of the kernel's periods of 100 ms.
void watch_throttling(CheckedServers& servers, const StepPlan& /*plan*/) {
    constexpr Duration stretch = 200ms;
    for (CheckedServer& each : servers) {
        const Server& server = *each.server;
        const auto throttled = [&] {
            return own_quota_of(server.tree().processes().at(0)).value_or(OwnQuota{}).throttled;
        };
        BuiltinLoad load{*each.server};
        load.run({.time = stretch / 2});
        CheckSeries& series = each.series[Metric::throttled_ms_per_second] = {};
        for (unsigned round = 0; round < 3; ++round) {
            const Duration before = throttled();
            const Duration elapsed =
                load.run(offered_burst(server.setup().profile.load, stretch, round)).elapsed;
            series.values.push_back(in_ms(throttled() - before) / seconds(elapsed) /
                                    static_cast<double>(server.setup().cpus.server.size()));
        }
    }
}

}  // namespace layerbench
