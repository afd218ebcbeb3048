#pragma once

#include <functional>
#include <optional>
#include <random>

#include "harness/analysis/verdict/verdict.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// As many long pairs as it takes to show a drift that both sides share.
inline constexpr unsigned usual_long_pairs = 4;

/// How long after its start work with this --max-time is cut off. Pairs are planned to end in time, so this
/// is for a server that keeps one waiting. A short time still has room for a first pair and the counts.
inline Duration longest_overrun(Duration max_time) {
    return std::max<Duration>(max_time * 5 / 4, 20s);
}

struct Pairing {
    Duration max_time;
    unsigned most_long_pairs = 0;

    /// With a voting, measuring stops once the verdict is clear. Without, it takes all its time.
    std::optional<Voting> voting;

    /// A pair that is still going on then is given up.
    std::optional<Clock::time_point> cut_off;

    bool rotates = false;  ///< More servers than these two take part.
    std::optional<double>
        aged_cpu_ns;             ///< Base's CPU per request after seconds of load, where that is known.
    std::optional<double> rate;  ///< At which latency under load is taken, in place of full load.
};

/// Where pairs come from, and the clock that their time is counted by.
struct PairSource {
    std::function<Pair(const PairPlan&)> measure;
    std::function<Clock::time_point()> now = Clock::now;
    unsigned connections = 1;
    unsigned pipeline = 1;
    Duration turn = 2s;  ///< How long each side runs when the two cannot run together.
    bool may_poll = false;
    std::size_t server_cpus = 1;
    bool varies = false;
    std::size_t routes = 0;  ///< Of a mix.

    /// With everything but `measure`.
    static PairSource for_setup(const Setup& setup);
};

/// Whether an examined subject, on so many CPUs, is worth trying in volleys.
bool suits_volleys(const Subject& subject, std::size_t cpus);

/// Takes pairs of two examined subjects: long ones to choose the plan, then as many short ones as it takes.
ComparisonSamples take_pairs(const PairSource& source, const Subject& base, const Subject& head,
                             const Pairing& pairing, ProblemLog& problems, Progress& progress);

/// `take_pairs` of fresh processes.
ComparisonSamples take_fresh_pairs(Launcher& launcher, const Subject& base, const Subject& head,
                                   const Pairing& pairing, Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
