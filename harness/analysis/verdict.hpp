#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/analysis/looks.hpp"
#include "harness/analysis/pairs.hpp"

namespace layerbench {

/// How pairs become a verdict.
struct Rule {
    double cpu_margin = 0.02;
    std::optional<Metric> decide_by;
    std::size_t comparisons = 1;  ///< In the whole run, which shares one chance of error.

    /// The side that busy-polls, if just one does. Under full load that costs it little, so whatever
    /// it wins is called a trade: it burns a CPU for as long as it runs.
    std::optional<Side> only_poller;

    /// Where given, CPU alone votes, and only on whether its ratio is above this.
    std::optional<double> cpu_limit;

    /// The timings that vote, and the change in each that matters.
    [[nodiscard]] std::map<Metric, double> margins() const;

    /// Each interval's chance of error: all the voters' intervals in a run hold together at 99%.
    [[nodiscard]] double alpha() const;
};

struct Judgement {
    Contrasts metrics;
    Verdict verdict = Verdict::inconclusive;
    std::optional<Metric> decided_by;
    std::size_t pairs = 0;
    bool final = false;  ///< More pairs are not expected to change the verdict.
};

Judgement judge(const Rule& rule, const std::vector<PairRatios>& pairs, double z);

/// Draws pairs until a look gives a final verdict, or `next` has no time for another.
Judgement judge_in_sequence(const Rule& rule, const Looks& looks,
                            const std::function<std::optional<PairRatios>()>& next);

/// A rough guess at how many more pairs would settle an inconclusive judgement.
std::optional<double> more_pairs_needed(const Judgement& judgement);

/// Any `worse` or `better` decides, and both give `mixed`; `same` needs every one to be.
Verdict combine(const std::vector<Verdict>& verdicts);

}  // namespace layerbench
