#include "harness/measure/ladder/ladder_pairs.hpp"

#include <map>

#include "harness/measure/rotations/pair.hpp"
#include "harness/measure/rotations/pairing.hpp"
#include "harness/model/rungs.hpp"
#include "harness/system/cpu_meter.hpp"
#include "harness/system/host.hpp"

namespace layerbench {
namespace {

/// Whether the controls are measured about as well by the subject's plan as by their own. A long pair is not
/// for them.
bool suits_controls(const PairPlan& plan, bool controls_suit_volleys) {
    return !plan.alone && !plan.paused && plan.warmup_ms <= 100 && plan.slice_ms <= 20 &&
           plan.cycles * plan.slices <= 8 && (plan.volleys_ms > 0 || !plan.polls || !controls_suit_volleys);
}

}  // namespace

std::vector<ComparisonSamples> take_ladder_pairs(Launcher& launcher, const LadderSubjects& subjects,
                                                 Progress& progress, std::mt19937_64& random) {
    const Subject& ceiling = subjects[ceiling_name(launcher.setup().link.protocol)];
    const Subject& subject = subjects[subject_name()];
    std::vector<const Subject*> others;
    for (const Subject& rung : subjects.all()) {
        if (&rung != &ceiling && &rung != &subject) others.push_back(&rung);
    }
    // Pairs get time in step with turns, so that --duration and --repeats govern the whole run.
    const Duration time = launcher.setup().profile.load.duration * launcher.setup().profile.load.repeats;

    const bool can_rotate = affordable_connections(subjects.all().size()) >=
                            launcher.setup().profile.load.connections + CpuMeter::most_threads / 2;

    std::map<std::string, ComparisonSamples> taken;
    // Takes head's pairs, with the others in the same rotations wherever its plan suits them.
    const auto take = [&](const Subject& head, const Pairing& pairing) {
        std::map<std::string, std::vector<Pair>> beside;
        PairSource source = PairSource::for_setup(launcher.setup());
        source.measure = [&](const PairPlan& plan) {
            std::vector<const Subject*> heads{&head};
            if (can_rotate &&
                (&head != &subject || suits_controls(plan, suits_volleys(ceiling, source.server_cpus))))
                heads.insert(heads.end(), others.begin(), others.end());
            std::vector<Pair> pairs = measure_fresh_pairs(launcher, ceiling, heads, plan, random);
            for (std::size_t i = 1; i < heads.size(); ++i)
                beside[heads[i]->name].push_back(std::move(pairs[i]));
            return std::move(pairs.front());
        };
        ComparisonSamples own = take_pairs(source, ceiling, head, pairing, launcher.problems(), progress);
        own.rotated = !beside.empty();
        for (auto& [name, pairs] : beside) {
            taken[name] = {.base = ceiling.name,
                           .head = name,
                           .plan = own.plan,
                           .seconds_per_pair = own.seconds_per_pair,
                           .pairs = std::move(pairs),
                           .rotated = true};
        }
        taken[head.name] = std::move(own);
    };
    progress.stage("the rungs in rotation");
    // The bundled servers are known not to drift, and need no long pair.
    const bool needs_long_pairs = time >= 2s && launcher.setup().profile.server;
    take(subject, {.max_time = time,
                   .most_long_pairs = needs_long_pairs ? usual_long_pairs : 0U,
                   .rotates = can_rotate});
    while (!others.empty() && !taken.contains(others.back()->name)) {
        const Subject& control = *others.back();
        others.pop_back();
        take(control, {.max_time = can_rotate ? time * 3 / 4 : time / 3, .rotates = can_rotate});
    }

    std::vector<ComparisonSamples> comparisons;
    for (const Subject& rung : subjects.all()) {
        if (&rung != &ceiling) comparisons.push_back(std::move(taken.at(rung.name)));
    }
    return comparisons;
}

}  // namespace layerbench
