#include "harness/measure/checks/passes.hpp"

#include "harness/measure/rotations/rotator.hpp"

namespace layerbench {

void take_table_figures(Launcher& launcher, const std::vector<const Subject*>& subjects, RunSamples& samples,
                        Progress& progress, std::mt19937_64& random) {
    const std::vector<Metric> shown =
        metrics_where([](Metric metric) { return metric.is_check() && !metric->detail; });
    const CheckPlan plan{.metrics = {shown.begin(), shown.end()}, .brief = true, .time = 10s};
    progress.stage("memory and connections");
    Rotator rotator{launcher, subjects, samples, progress, random};
    rotator.take_checks(plan);
    rotator.mark_unread(plan.metrics, "it would take too long for so brief a look: use compare");
}

void keep_connections_held(const Setup& setup, const Subject& base, const Subject& head,
                           RunSamples& samples) {
    const auto was = base.traits.connections_held;
    const auto is = head.traits.connections_held;
    if (!was || !is || !setup.profile.load.connections_asked) return;
    samples.servers.at(0).checked[Metric::connections_held] = {{{static_cast<double>(*was)}}};
    samples.servers.at(1).checked[Metric::connections_held] = {{{static_cast<double>(*is)}}};
}

}  // namespace layerbench
