#include "harness/analysis/rotations/shared_state.hpp"

#include <algorithm>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

/// Two measurements that are taken apart can differ by a factor of two for the host's sake alone.
constexpr double several = 3;

/// Head ÷ base.
RoughCost ratios_of(const RoughCosts& costs) {
    const auto ratio = [&](double RoughCost::*cost) {
        return costs.base.*cost > 0 ? costs.head.*cost / costs.base.*cost : 0;
    };
    return {ratio(&RoughCost::cpu_ns), ratio(&RoughCost::latency_us)};
}

}  // namespace

RoughCost rough_cost_in(const RotationSamples& rotation) {
    const auto readings = [&](Metric metric) {
        const auto found = rotation.readings.find(metric);
        return found == rotation.readings.end() || found->second.empty() ? std::vector{0.0} : found->second;
    };
    // A busy host makes replies late at will, and never early.
    return {median(readings(Metric::cpu_ns_per_request)),
            std::ranges::min(readings(Metric::unloaded_latency_p50_us))};
}

RoughCosts least_of(const RoughCosts& one, const RoughCosts& other) {
    const auto least = [](const RoughCost& a, const RoughCost& b) {
        return RoughCost{std::min(a.cpu_ns, b.cpu_ns), std::min(a.latency_us, b.latency_us)};
    };
    return {least(one.base, other.base), least(one.head, other.head)};
}

bool disagree(const RoughCosts& one, const RoughCosts& other) {
    return is_several_times(ratios_of(one), ratios_of(other)) ||
           is_several_times(ratios_of(other), ratios_of(one));
}

bool is_several_times(const RoughCost& cost, const RoughCost& other) {
    const auto is_so_in = [&](double RoughCost::*part) {
        return other.*part > 0 && cost.*part > several * other.*part;
    };
    return is_so_in(&RoughCost::cpu_ns) || is_so_in(&RoughCost::latency_us);
}

}  // namespace layerbench
