#include "harness/measure/ladder/ladder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "harness/analysis/ladder/turns.hpp"
#include "harness/measure/checks/passes.hpp"
#include "harness/measure/ladder/ceiling_history.hpp"
#include "harness/measure/ladder/ladder_subjects.hpp"
#include "harness/measure/ladder/rounds.hpp"
#include "harness/measure/ladder/step_causes.hpp"
#include "harness/measure/ladder/turn.hpp"
#include "harness/measure/rotations/rotator.hpp"
#include "harness/model/rungs.hpp"
#include "harness/system/host.hpp"

namespace layerbench {
namespace {

constexpr Duration least_warmup_of_turn = 100ms;

/// As long as the rotations showed that it needs.
Duration warmup_of(const Subject& subject, const RotationPlan& plan) {
    if (subject.is_bundled) return least_warmup_of_turn;
    return std::max<Duration>({least_warmup_of_turn, from_ms(plan.warmup_ms),
                               subject.traits.between_replies * plan.warmup_requests});
}

/// A round in which the ceiling falls far below its established rate on this host is dropped whole.
void take_ladder_turns(Launcher& launcher, LoadSources& sources, const LadderSubjects& subjects,
                       RunSamples& samples, Progress& progress, std::mt19937_64& random) {
    const Conditions& conditions = samples.conditions;
    std::vector<TurnSeries> all;
    for (ServerSamples& server : samples.servers) {
        const auto take = [&, name = server.name](unsigned round) {
            progress.detail(
                fmt::format("round {} of {}, {}", round, std::max(round, conditions.repeats), name));
            return take_fresh_turn(launcher, sources, subjects[name], conditions,
                                   warmup_of(subjects[name], *samples.plan), round);
        };
        all.push_back({conditions, take, server.turns});
    }
    const std::vector<Turn>& ceiling =
        std::ranges::find(samples.servers, ceiling_name(conditions.protocol), &ServerSamples::name)->turns;
    const Traits& traits = subjects[ceiling_name(conditions.protocol)].traits;
    const CeilingHistory history{describe_host(), describe_toolchain(), conditions,
                                 traits.replies.front().typical().raw.size(), traits.tls};
    const auto shortfall = [&](unsigned round) {
        const Turn& latest = ceiling.back();
        return latest.round == round && latest.contaminated.empty() ? history.shortfall(latest) : "";
    };
    progress.stage(conditions.generator == GeneratorKind::wrk ? "turns under wrk"
                                                              : "turns under the built-in generator");
    take_rounds(all, {.spoiled = shortfall}, progress, random);
    history.add(clean_turns(ceiling));
}

std::vector<const Subject*> rungs_of_own_steps(const LadderSubjects& subjects, const Conditions& conditions) {
    std::vector<const Subject*> those{&subjects[ceiling_name(conditions.protocol)]};
    for (const Rung& rung : rungs(conditions)) {
        if (rung.is_users()) those.push_back(&subjects[rung.name]);
    }
    return those;
}

}  // namespace

RunSamples measure_ladder(Launcher& launcher, const LadderPlan& plan, Progress& progress,
                          std::mt19937_64& random) {
    const Profile& profile = launcher.setup().profile;
    LoadSources* for_turns = plan.for_turns;
    std::set<std::string> names;
    for (const Rung& rung : rungs(profile.load.connection.protocol, true, profile.rung_names()))
        names.insert(rung.name);
    // Rotations get time in step with turns, so that --duration and --repeats govern the whole run.
    const Duration for_each = profile.load.duration * profile.load.repeats;
    const Duration time = for_each * ((for_turns != nullptr ? 10 : 4) + std::ssize(profile.rungs)) / 10;
    progress.expect(time + std::ssize(names) * (1s + (for_turns != nullptr ? for_each : 0s)));
    const LadderSubjects subjects{launcher, examined_subject(launcher, progress), names};
    const Subject& subject = subjects[subject_name()];
    if (!profile.ceiling.empty() && std::ranges::count(subjects.all(), profile.ceiling, &Subject::name) == 0)
        throw UsageError{"the ceiling " + profile.ceiling +
                         " is a rung only where the server speaks TLS. Choose another."};
    RunSamples samples{.profile = profile.name,
                       .conditions = for_turns != nullptr ? for_turns->plan(launcher.setup(), subject,
                                                                            launcher.problems(), progress)
                                                          : conditions_for(launcher.setup(), subject)};
    samples.conditions.own_rungs = profile.rung_names();
    samples.conditions.ceiling = profile.ceiling;
    for (const Subject& rung : subjects.all())
        take_counts(launcher, rung, plan.counters, samples.servers.emplace_back(describe(rung)), progress);
    std::vector<const Subject*> all;
    const std::string& ceiling = chosen_ceiling(samples.conditions);
    for (const Subject& rung : subjects.all()) {
        all.push_back(&rung);
        if (rung.name != ceiling) samples.comparisons.push_back({ceiling, rung.name});
    }
    take_table_figures(launcher, all, samples, progress, random);
    if (!profile.rungs.empty())
        weigh_subjects(launcher, rungs_of_own_steps(subjects, samples.conditions), samples, progress, random);
    if (for_turns != nullptr)
        take_client_figures(launcher, subject, subjects[ceiling_name(samples.conditions.protocol)], samples,
                            progress, random);
    Rotator rotator{launcher, all, samples, progress, random};
    rotator.prepare_for_timing();
    progress.stage("the rungs in rotation");
    rotator.take_timed_for(time);
    if (plan.explains) {
        sample_kernel_work(launcher, subjects, samples, progress);
        explain_own_steps(launcher, subjects, samples, progress);
    }
    if (for_turns != nullptr) take_ladder_turns(launcher, *for_turns, subjects, samples, progress, random);
    return samples;
}

}  // namespace layerbench
