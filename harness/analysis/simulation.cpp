#include "harness/analysis/simulation.hpp"

#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {

Outcomes resample(const std::vector<PairRatios>& pool, const Simulation& simulation,
                  std::mt19937_64& random) {
    const Checkpoints checkpoints = plan_checkpoints(simulation.most_pairs, simulation.voting.alpha());
    const double shift = std::log(simulation.cpu_factor);
    std::map<Verdict, std::size_t> counts;
    std::vector<double> lengths;
    for (std::size_t i = 0; i < simulation.comparisons; ++i) {
        std::size_t drawn = 0;
        const Judgement judgement =
            judge_in_sequence(simulation.voting, checkpoints, [&]() -> std::optional<PairRatios> {
                if (drawn++ == simulation.most_pairs) return std::nullopt;
                PairRatios pair = pool[random() % pool.size()];
                if (auto& cpu = pair[Metric::cpu_ns_per_request])
                    *cpu = {cpu->typical + shift, cpu->total + shift};
                if (auto& rate = pair[Metric::requests_per_second])
                    *rate = {rate->typical - shift, rate->total - shift};
                return pair;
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
