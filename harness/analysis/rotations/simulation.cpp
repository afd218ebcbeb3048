#include "harness/analysis/rotations/simulation.hpp"

#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

PairRatios made_dearer(PairRatios pair, double log_factor) {
    const auto shift = [](auto& log, double by) {
        if (!log) return;
        log->typical += by;
        log->total += by;
    };
    shift(pair[Metric::cpu_ns_per_request], log_factor);
    shift(pair.volleys, log_factor);
    shift(pair[Metric::requests_per_second], -log_factor);
    if (pair.all_cpu) *pair.all_cpu += log_factor;
    return pair;
}

}  // namespace

Outcomes resample(const std::vector<PairRatios>& pool, const Simulation& simulation,
                  std::mt19937_64& random) {
    const Checkpoints checkpoints = plan_checkpoints(simulation.most_pairs, simulation.voting.alpha(),
                                                     simulation.voting.pairs_for_rare_costs);
    const double shift = std::log(simulation.cpu_factor);
    std::map<Verdict, std::size_t> counts;
    std::vector<double> lengths;
    for (std::size_t i = 0; i < simulation.comparisons; ++i) {
        std::size_t drawn = 0;
        const Judgement judgement =
            judge_in_sequence(simulation.voting, checkpoints, [&]() -> std::optional<PairRatios> {
                if (drawn++ == simulation.most_pairs) return std::nullopt;
                return made_dearer(pool[random() % pool.size()], shift);
            });
        ++counts[judgement.verdict];
        lengths.push_back(static_cast<double>(judgement.pairs));
    }
    Outcomes outcomes{.median_pairs = median(lengths)};
    for (const Verdict verdict :
         {Verdict::same, Verdict::better, Verdict::worse, Verdict::mixed, Verdict::inconclusive}) {
        outcomes.share[verdict] =
            static_cast<double>(counts[verdict]) / static_cast<double>(simulation.comparisons);
    }
    return outcomes;
}

}  // namespace layerbench
