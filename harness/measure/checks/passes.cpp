#include "harness/measure/checks/passes.hpp"

#include "harness/measure/rotations/rotator.hpp"

namespace layerbench {
namespace {

constexpr const char* too_slow_for_a_table = "it would take too long for so brief a look: use compare";

}  // namespace

void take_table_figures(Launcher& launcher, const std::vector<const Subject*>& subjects, RunSamples& samples,
                        Progress& progress, std::mt19937_64& random) {
    const std::vector<Metric> shown =
        metrics_where([](Metric metric) { return metric.is_check() && !metric->detail; });
    const CheckPlan plan{.metrics = {shown.begin(), shown.end()}, .brief = true, .time = 10s};
    progress.stage("memory and connections");
    Rotator rotator{launcher, subjects, samples, progress, random};
    rotator.take_checks(plan);
    rotator.mark_unread(plan.metrics, too_slow_for_a_table);
}

void weigh_subjects(Launcher& launcher, const std::vector<const Subject*>& subjects, RunSamples& samples,
                    Progress& progress, std::mt19937_64& random) {
    const Metric memory = Metric::resident_bytes;
    const auto& read =
        std::ranges::find(samples.servers, subjects.front()->name, &ServerSamples::name)->checked;
    progress.stage("memory");
    Rotator rotator{launcher, subjects, samples, progress, random};
    for (std::size_t pass = read.contains(memory) ? read.at(memory).size() : 0;
         pass < memory->checking.passes; ++pass)
        rotator.take_checks({.metrics = {memory}, .brief = true, .time = 10s});
    rotator.mark_unread({memory}, too_slow_for_a_table);
}

void take_client_figures(Launcher& launcher, const Subject& subject, const Subject& ceiling,
                         RunSamples& samples, Progress& progress, std::mt19937_64& random) {
    const CheckPlan plan{.metrics = those_that_apply(metrics_of({CheckName::clients, CheckName::scaling}),
                                                     launcher.setup(), {&subject}),
                         .time = 10s};
    progress.stage("awkward clients");
    Rotator rotator{launcher, {&ceiling, &subject}, samples, progress, random};
    rotator.find_warmup();
    rotator.take_checks(plan);
    rotator.mark_unread(plan.metrics, too_slow_for_a_table);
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
