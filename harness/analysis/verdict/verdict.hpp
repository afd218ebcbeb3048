#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/analysis/rotations/pairs.hpp"
#include "harness/analysis/verdict/checkpoints.hpp"

namespace layerbench {

/// How one comparison's pairs become a verdict.
struct Voting {
    double cpu_margin = default_margin;
    std::optional<Metric> decide_by;
    std::size_t comparisons = 1;  ///< In the whole result, which shares one chance of error.

    /// The side that busy-polls, if just one does. Under full load that costs it little, so whatever
    /// it wins is called a trade: it burns a CPU for as long as it runs.
    std::optional<Side> only_poller;

    /// Where given, these timings alone vote, and only on whether their ratios are above these limits.
    std::map<Metric, double> limits;

    /// Further samples for the check of the untrimmed totals: the long pairs, cut up.
    std::vector<PairRatios> more_totals;

    /// A rare cost shows only in enough load, so with fewer pairs only `worse` and `mixed` are final.
    std::size_t pairs_for_rare_costs = 0;

    std::vector<Metric> ignored;
    bool with_dependencies = false;

    /// The timings that vote, and the change in each that matters.
    [[nodiscard]] std::map<Metric, double> margins() const;

    /// Each interval's chance of error: all the voters' intervals in a result hold together at 99%.
    [[nodiscard]] double alpha() const;
};

/// What the rule asks of a comparison of these two. Nothing when it asks for no verdict on their timings.
std::optional<Voting> voting_for(const Rule& rule, const ServerSamples& base, const ServerSamples& head);

struct Decision {
    Verdict verdict = Verdict::inconclusive;
    std::optional<Metric> decided_by;
};

/// What the timings say.
struct Judgement : Decision {
    Contrasts metrics;
    std::size_t pairs = 0;
    bool final = false;  ///< More pairs are not expected to change the verdict.

    /// Both readings of CPU per request, if the volleys' check came out so.
    [[nodiscard]] std::optional<TwoReadings> readings_if(VolleyCheck check) const;
};

/// `worse` or `better` for a ratio that is clearly beyond the margin, and `same` for one wholly within it.
Verdict verdict_on_ratio(Metric metric, const Ratio& ratio, double margin);

Judgement judge(const Voting& voting, const std::vector<PairRatios>& pairs, double z);

/// Draws pairs until a checkpoint gives a final verdict or overrules the volleys, or `next` has no time for
/// another. Where `has_worse_route`, the mix as a whole need not be settled, unless it may be better.
Judgement judge_in_sequence(const Voting& voting, const Checkpoints& checkpoints,
                            const std::function<std::optional<PairRatios>()>& next,
                            const std::function<bool()>& has_worse_route = {});

/// Where time is the same, the counts' votes decide. They also settle a mixed verdict when `decide_by`
/// names one of them.
Decision decide_with_counts(Decision by_timings, const Contrasts& contrasts, std::optional<Metric> decide_by);

/// `worse` when the whole interval is above the limit, and `same` when none of it is and the untrimmed
/// totals agree.
Verdict verdict_against_limit(const Contrast& contrast, double limit);

/// Whether the untrimmed totals of a contrast stand further from its ratio than `margin`.
bool hides_rare_cost(const Contrast& contrast, double margin);

/// Whether the generator's limit made sustained load read the change in CPU smaller by more than `leeway`, a
/// logarithm, and nothing else is amiss.
bool is_muffled_by_generator(const Contrasts& contrasts, double leeway);

/// Whether that is why a clear change in CPU has no verdict.
bool is_held_up_by_generator(const Contrasts& contrasts);

/// A rough guess at how many more pairs would settle an inconclusive judgement.
std::optional<double> more_pairs_needed(const Judgement& judgement);

/// Any `worse` or `better` decides, and both give `mixed`; `same` needs every one to be.
Verdict combine(const std::vector<Verdict>& verdicts);

/// What the metric named by `--decide-by` says. It is `same` where there is none.
Verdict casting_vote(const Contrasts& contrasts, std::optional<Metric> decide_by);

/// A mixed decision goes the way of the casting vote, if that takes a side.
Decision settle_mixed(Decision decision, const Contrasts& contrasts, std::optional<Metric> decide_by);

}  // namespace layerbench
