#include "harness/measure/rotations/comparing.hpp"

#include "base/text.hpp"
#include "harness/analysis/analyse.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/measure/checks/passes.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/profile/explaining.hpp"
#include "harness/measure/rotations/parity.hpp"
#include "harness/measure/rotations/settling.hpp"
#include "harness/output/text.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

[[noreturn]] void refuse_as_too_slow(const std::string& name, const ProblemLog& problems) {
    problems.fail(ProblemCode::not_measured, name,
                  "--max-time ran out while " + name +
                      " was starting or giving its first replies. Raise --max-time. If it "
                      "should be quick, check that it listens on {port}, and try fewer --connections.");
}

/// Whether every window of one side allocated more than every window of the other.
bool allocations_differ(const Run& run) {
    for (const MixedRequest& request : run.conditions.requests) {
        Run own = run_of_route(run, request.name);
        own.conditions.requests.clear();
        if (allocations_differ(own)) return true;
    }
    const Figure was = budgeted_figure(run, run.servers[0].name, Metric::allocations_per_request);
    const Figure is = budgeted_figure(run, run.servers[1].name, Metric::allocations_per_request);
    return was.value && is.value && (is.min > was.max || was.min > is.max);
}

void leave_uncounted(const CounterSet& counters, const std::string& reason, RunSamples& samples) {
    for (ServerSamples& server : samples.servers) {
        for (const Counter counter : counters)
            server.counts.try_emplace(counter, CountSamples{.unavailable = reason});
    }
}

/// What is not counted by `cut_off` is unavailable.
void count_sides(Launcher& launcher, const Subject& base, const Subject& head, const CounterSet& counters,
                 Clock::time_point cut_off, RunSamples& samples, Progress& progress) {
    const bool in_time = run_until(cut_off, [&] {
        take_counts(launcher, base, counters, samples.servers[0], progress);
        take_counts(launcher, head, counters, samples.servers[1], progress);
        if (!allocations_differ(analyse(samples, {}).run)) return;
        recount(launcher, base, Counter::allocations, samples.servers[0], progress, {.with_sites = true});
        recount(launcher, head, Counter::allocations, samples.servers[1], progress, {.with_sites = true});
    });
    if (in_time) return;
    // One side's call sites alone would read as a change.
    for (ServerSamples& server : samples.servers) server.recounts.clear();
    leave_uncounted(counters, "--max-time ran out", samples);
    launcher.problems().note(
        ProblemCode::out_of_time, {},
        "--max-time ran out before the counts and their call sites were all taken. Raise it.");
}

/// Whether counting would take only a few seconds. Each counter starts both sides again, and slows them down.
bool counts_are_quick(const Subject& base, const Subject& head) {
    const auto time_for = [](const Traits& traits) {
        return 400 * traits.unloaded_latency + 3 * traits.start_time;
    };
    return time_for(base.traits) + time_for(head.traits) < 4s;
}

void find_leaks(Launcher& launcher, const Subject& head, const Rule& rule, RunSamples& samples,
                Progress& progress) {
    const Run run = analyse(samples, rule).run;
    for (const auto& [metric, connections] :
         {std::pair{Metric::resident_growth_bytes_per_request, Connections::one},
          {Metric::retained_bytes_per_connection, Connections::one_new_each_time}}) {
        if (const Contrast found = run.contrast(head.name, metric);
            found.verdict == Verdict::worse || found.ignored_verdict == Verdict::worse)
            return find_leak_sites(launcher, head, connections, samples.servers[1], progress);
    }
}

void measure_sides(Launcher& launcher, const Subject& base, const Subject& head, const Rule& rule,
                   const ComparePlan& plan, Clock::time_point started, RunSamples& samples,
                   Progress& progress, std::mt19937_64& random) {
    const LoadSpec& load = launcher.setup().profile.load;
    SettlingPlan settling_plan{
        .started = started,
        .max_time = plan.max_time,
        .age = plan.age,
        .is_timed = looks_at(rule, CheckName::timing),
        .is_thorough = plan.is_thorough,
        .rate = load.rate,
        .checks = those_that_apply(metrics_of(rule.checks), launcher.setup(), {&base, &head})};
    for (const Subject* side : {&base, &head}) {
        if (looks_at(rule, CheckName::scaling) ||
            side->traits.working_threads <= launcher.setup().cpus.server.size())
            continue;
        launcher.problems().note(ProblemCode::oversubscribed, side->name,
                                 "Its working threads outnumber its CPUs, so contention between them may not "
                                 "show. Add scaling to --checks, or give it more CPUs with --server-cpus.");
    }
    if (progress.is_on_terminal())
        settling_plan.show = [&](const Run& run) { progress.table(render_table_so_far(run)); };
    if (settling_plan.is_timed) samples.conditions.offer(load.rate, load.arrivals);
    const auto require_same = [&] {
        require_same_work_in_rotations(samples.servers[0], samples.servers[1], plan.replies_may_differ,
                                       launcher.problems());
    };

    Rotator rotator{launcher, {&base, &head}, samples, progress, random};
    ReplyEvidence evidence{launcher.setup().traffic, base.traits.replies};
    rotator.on_sample = [&](const Subject& subject, const loadgen::Sample& sample) {
        evidence.add(subject.is_head ? Side::head : Side::base, sample);
    };
    Settling settling{rotator, samples, rule, settling_plan, launcher.problems(), progress};
    settling.take_first_look();
    require_same();
    if (settling.must_hurry() && !counts_are_quick(base, head)) {
        leave_uncounted(plan.counters, "head was already worse, and counting it would be slow", samples);
    } else if (!plan.counters.empty()) {
        count_sides(launcher, base, head, plan.counters, settling.cut_off(), samples, progress);
        const Run counted = analyse(samples, rule).run;
        require_same_durability(counted.servers[0], counted.servers[1], plan.replies_may_differ,
                                launcher.problems());
    }
    settling.settle();
    require_same();
    require_same_samples(launcher, base, evidence, plan.replies_may_differ);
    const auto has_readings = [](const RotationSamples& rotation) { return !rotation.readings.empty(); };
    for (const ServerSamples& side : samples.servers) {
        if (settling_plan.is_timed && std::ranges::none_of(side.rotations, has_readings)) {
            launcher.problems().fail(ProblemCode::not_measured, side.name,
                                     "--max-time ran out before " + side.name +
                                         " was timed. Raise it, or try fewer --connections.");
        }
    }
    run_until(settling.cut_off(), [&] { find_leaks(launcher, head, rule, samples, progress); });
}

}  // namespace

bool looks_at(const Rule& rule, CheckName check) {
    return std::ranges::count(rule.checks, check) > 0;
}

Rule rule_for(const Profile& profile, Rule rule) {
    for (const Metric metric : profile.ignored) {
        if (std::ranges::count(rule.ignored, metric) == 0 && metric != rule.decide_by)
            rule.ignored.push_back(metric);
    }
    rule.with_dependencies = !profile.dependencies.empty();
    return rule;
}

void examine_side(Launcher& launcher, Subject& side, const ComparePlan& plan, Clock::time_point started) {
    if (!run_until(started + longest_overrun(plan.max_time), [&] { examine(launcher, side); }))
        refuse_as_too_slow(side.name, launcher.problems());
}

RunSamples compare_subjects(Launcher& launcher, Subject base, Subject head, const Rule& rule,
                            const ComparePlan& plan, Clock::time_point started, Progress& progress,
                            std::mt19937_64& random) {
    if (!run_until(started + longest_overrun(plan.max_time),
                   [&] { require_same_work(launcher, base, head, plan.replies_may_differ); }))
        refuse_as_too_slow(head.name, launcher.problems());
    RunSamples samples = empty_samples(launcher.setup(), {&base, &head});
    for (const Subject* side : {&base, &head})
        samples.servers[side == &head ? 1 : 0].program_hash =
            fingerprint(side->traits.build.program + side->spec.image.pinned.value_or(PinnedImage{}).id);
    samples.comparisons = {{base.name, head.name}};
    keep_connections_held(launcher.setup(), base, head, samples);
    measure_sides(launcher, base, head, rule, plan, started, samples, progress, random);
    if (plan.explains) look_for_cause(launcher, {base, head}, rule, samples, progress);
    if (!plan.replies_may_differ && analyse(samples, rule).verdict == Verdict::better)
        require_same_refusals(launcher, base, head);
    progress.clear();
    return samples;
}

}  // namespace layerbench
