#include "harness/measure/ladder/step_causes.hpp"

#include "harness/analysis/ladder/own_steps.hpp"
#include "harness/measure/profile/explaining.hpp"
#include "harness/measure/profile/own_costs.hpp"
#include "harness/measure/profile/profiling.hpp"

namespace layerbench {
namespace {

constexpr Duration time_sampling_kernel = 400ms;

ServerSamples& samples_named(const std::string& name, RunSamples& samples) {
    return *std::ranges::find(samples.servers, name, &ServerSamples::name);
}

}  // namespace

void sample_kernel_work(Launcher& launcher, const LadderSubjects& subjects, RunSamples& samples,
                        Progress& progress) {
    const Subject& floor = subjects[rung_names(RungRole::floor).front()];
    try {
        const ProfilePlan plan{.perf = choose_perf_setup(Unwinding::dwarf),
                               .duration = time_sampling_kernel,
                               .volley_connections = samples.plan->volley_connections};
        if (!plan.perf.sees_kernel) return;
        samples_named(floor.name, samples).kernel_work =
            kernel_shares_in(profile_subjects(launcher, {floor}, plan, progress).front(), socket_work_in);
    } catch (const PerfUnavailable&) {
        return;  // `doctor` has the remedy.
    }
}

void explain_own_steps(Launcher& launcher, const LadderSubjects& subjects, RunSamples& samples,
                       Progress& progress) {
    for (const Rung& rung : rungs(samples.conditions)) {
        if (!rung.is_users() || is_control(rung.below)) continue;
        RunSamples pair = step_as_comparison(samples, rung);
        progress.stage("the step " + rung.name);
        look_for_cause(launcher, {subjects[rung.below], subjects[rung.name]}, rule_for_steps(), pair,
                       progress);
        ServerSamples& upper = samples_named(rung.name, samples);
        upper.costs_below = pair.servers[0].own_costs;
        upper.own_costs = pair.servers[1].own_costs;
    }
}

}  // namespace layerbench
