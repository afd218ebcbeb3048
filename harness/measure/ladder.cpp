#include "harness/measure/ladder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/turns.hpp"
#include "harness/measure/ceiling_history.hpp"
#include "harness/measure/ladder_subjects.hpp"
#include "harness/measure/pairing.hpp"
#include "harness/measure/rounds.hpp"
#include "harness/measure/turn.hpp"
#include "harness/model/rungs.hpp"
#include "harness/system/host.hpp"

namespace layerbench {
namespace {

constexpr Duration least_warmup = 100ms;

/// Pairs get time in step with turns, so that --duration and --repeats govern the whole run. The
/// controls are known not to drift, and need no long pair.
Pairing pairing_for(const Subject& rung, const LoadSpec& load) {
    const Duration turns = load.duration * load.repeats;
    if (rung.name != subject_name()) return {.max_time = turns * 2 / 5};
    return {.max_time = turns, .most_long_pairs = turns >= 2s ? usual_long_pairs : 0U};
}

/// As long as its pairs showed that it needs.
Duration warmup_of(const RunSamples& samples, const std::string& name) {
    const auto pairs = std::ranges::find(samples.comparisons, name, &ComparisonSamples::head);
    return std::max(least_warmup, pairs == samples.comparisons.end() ? 0s : from_ms(pairs->plan->warmup_ms));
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
            return take_fresh_turn(launcher, sources, subjects[name], conditions, warmup_of(samples, name));
        };
        all.push_back({conditions, take, server.turns});
    }
    const std::vector<Turn>& ceiling =
        std::ranges::find(samples.servers, ceiling_name(), &ServerSamples::name)->turns;
    const CeilingHistory history{describe_host(), describe_toolchain(), conditions,
                                 subjects[ceiling_name()].traits.replies.back().raw.size()};
    const auto shortfall = [&](unsigned round) {
        const Turn& latest = ceiling.back();
        return latest.round == round && latest.contaminated.empty() ? history.shortfall(latest) : "";
    };
    progress.stage(conditions.generator == GeneratorKind::wrk ? "turns under wrk"
                                                              : "turns under the built-in generator");
    take_rounds(all, {.spoiled = shortfall}, progress, random);
    history.add(clean_turns(ceiling));
}

}  // namespace

RunSamples measure_ladder(Launcher& launcher, LoadSources& sources, const CounterSet& counters,
                          Progress& progress, std::mt19937_64& random) {
    const Profile& profile = launcher.setup().profile;
    progress.expect(profile.load.duration * profile.load.repeats * 8);
    std::set<std::string> names;
    for (const Rung& rung : rungs()) names.insert(rung.name);
    const LadderSubjects subjects{launcher, names, progress};

    RunSamples samples{.profile = profile.name,
                       .conditions = sources.plan(launcher.setup(), subjects[subject_name()],
                                                  launcher.problems(), progress)};
    for (const Subject& rung : subjects.all())
        take_counts(launcher, rung, counters, samples.servers.emplace_back(describe(rung)), progress);
    for (const Subject& rung : subjects.all()) {
        if (rung.name == ceiling_name()) continue;
        samples.comparisons.push_back(take_fresh_pairs(launcher, subjects[ceiling_name()], rung,
                                                       pairing_for(rung, profile.load), progress, random));
    }
    take_ladder_turns(launcher, sources, subjects, samples, progress, random);
    return samples;
}

}  // namespace layerbench
