#include "harness/measure/ladder/contest.hpp"

#include <fmt/format.h>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/ladder/ranking.hpp"
#include "harness/analysis/verdict/thresholds.hpp"
#include "harness/measure/checks/passes.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/rotations/parity.hpp"
#include "harness/measure/rotations/rotator.hpp"
#include "harness/system/building.hpp"

namespace layerbench {
namespace {

/// Of sustained load, for each candidate in a rotation that lives.
constexpr Duration life_of_candidate = 200ms;

/// However soon the places are plain, the figures are worth so many rotations, if those fit in a tenth of the
/// time.
constexpr std::size_t least_rotations = 6;

class Contest {
public:
    Contest(Rotator& rotator, RunSamples& samples, const Rule& rule, Clock::time_point end,
            Progress& progress)
        : rotator_{rotator}, samples_{samples}, rule_{rule}, time_{end - began_}, progress_{progress} {}

    /// All the candidates, in a first rotation that lives, and in enough more for their figures.
    void open() {
        progress_.stage("all the candidates in rotation");
        rotate(samples_.servers.size(), true);
        for (std::size_t taken = 1;
             taken < thresholds::rotations_to_confirm || (taken < least_rotations && used() < 0.1); ++taken)
            rotate(samples_.servers.size());
    }

    /// The last fifth of the time is kept for the final. After half of it, only the first place is contested.
    void narrow() {
        while (used() < 0.8) {
            const std::set<std::string> names = still_contested(look(), used() > 0.5);
            if (names.empty()) return;
            progress_.stage(fmt::format("{} candidates in rotation", names.size()));
            rotator_.narrow_to(names);
            rotate_until_next_look(names.size(), began_, 0.8);
        }
    }

    /// The best of many may have been lucky, so it must show its lead again.
    void hold_final() {
        const std::vector<Placing> ranking = look().ranking;
        const auto runner_up =
            std::ranges::find_if(ranking, [](const Placing& each) { return each.place > 1; });
        if (runner_up == ranking.end()) return;
        const std::string& winner = ranking.front().name;
        progress_.stage(fmt::format("{} against {}, afresh", winner, runner_up->name));
        samples_.final = {winner, runner_up->name, rotator_.narrow_to({winner, runner_up->name})};
        const auto began = Clock::now();
        for (std::size_t taken = 0;
             taken < thresholds::rotations_to_confirm || (taken < least_rotations && used() < 1); ++taken)
            rotate(2);
        const auto is_open = [&] {
            const std::set<std::string> names = still_contested(look(), false);
            return names.contains(winner) && names.contains(runner_up->name);
        };
        while (used() < 1 && is_open()) rotate_until_next_look(2, began, 1);
    }

private:
    [[nodiscard]] double used() const {
        return time_ > 0s ? seconds(Clock::now() - began_) / seconds(time_) : 1;
    }

    [[nodiscard]] Run look() const { return analyse(samples_, rule_).run; }

    void rotate(std::size_t candidates, bool lives = false) {
        lives = lives || ranked_metric(rule_)->timed == Timed::in_life;
        rotator_.take_timed(
            [&] { return Agenda{lives ? life_of_candidate * static_cast<int>(candidates) : 0s}; });
    }

    void rotate_until_next_look(std::size_t candidates, Clock::time_point since, double most_used) {
        const auto next =
            since + from_seconds(seconds(Clock::now() - since) * thresholds::growth_between_looks);
        for (rotate(candidates); Clock::now() < next && used() < most_used;) rotate(candidates);
    }

    Rotator& rotator_;
    RunSamples& samples_;
    const Rule& rule_;
    Clock::time_point began_ = Clock::now();
    Duration time_;
    Progress& progress_;
};

void require_figures(const Run& run, Metric metric, const ProblemLog& problems) {
    for (const ServerResult& server : run.servers) {
        if (value_of(server.metrics, metric)) continue;
        problems.fail(ProblemCode::not_measured, server.name,
                      fmt::format("{} has no figure for {}: {}. Choose another metric with --decide-by.",
                                  server.name, metric->label,
                                  server.metrics.contains(metric) ? server.metrics.at(metric).unavailable
                                                                  : "nothing read it"));
    }
}

/// A build that writes outside its own copy of the folder is replaced by the next.
void require_own_programs(const std::vector<Subject>& candidates, fs::file_time_type builds_began,
                          ProblemLog& problems) {
    for (auto own = candidates.begin(); own != candidates.end(); ++own) {
        const BuildTraits& build = own->traits.build;
        const auto other = std::find_if(candidates.begin(), own, [&](const Subject& earlier) {
            return earlier.spec.build != own->spec.build && earlier.traits.build.program == build.program;
        });
        std::error_code gone;
        if (other == own || own->spec.is_image() ||
            !(is_within(build.program, fs::current_path()) ||
              fs::last_write_time(build.program, gone) >= builds_began))
            continue;
        problems.fail(
            ProblemCode::not_measured, own->name,
            fmt::format(
                "{} and {} have builds of their own, and both run {}. Use relative paths in the commands.",
                other->name, own->name, build.program));
    }
}

}  // namespace

RunSamples measure_candidates(Launcher& launcher, std::vector<Subject> candidates, const Rule& rule,
                              fs::file_time_type builds_began, Duration max_time, Progress& progress,
                              std::mt19937_64& random) {
    const auto end = Clock::now() + max_time;
    progress.stage("checking the candidates");
    std::vector<const Subject*> all;
    for (Subject& candidate : candidates) {
        candidate.events = candidates.front().events;
        examine(launcher, candidate);
        if (!all.empty()) require_same_content(launcher, candidates.front(), candidate);
        all.push_back(&candidate);
    }
    require_own_programs(candidates, builds_began, launcher.problems());
    RunSamples samples = empty_samples(launcher.setup(), all);
    const Metric metric = ranked_metric(rule);
    CounterSet counters{Counter::allocations};
    if (metric.is_count()) counters.insert(metric->counting.counter);
    for (std::size_t place = 0; place < all.size(); ++place)
        take_counts(launcher, *all[place], counters, samples.servers[place], progress);
    weigh_subjects(launcher, all, samples, progress, random);

    Rotator rotator{launcher, all, samples, progress, random};
    rotator.prepare_for_timing(launcher.setup().profile.load.rate);
    samples.conditions.offer(launcher.setup().profile.load.rate, launcher.setup().profile.load.arrivals);
    progress.expect(end - Clock::now());
    Contest contest{rotator, samples, rule, end, progress};
    contest.open();
    require_figures(analyse(samples, rule).run, metric, launcher.problems());
    if (metric.is_timing()) {
        contest.narrow();
        contest.hold_final();
    }
    require_same_service_of_all(samples.servers, launcher.problems());
    return samples;
}

}  // namespace layerbench
