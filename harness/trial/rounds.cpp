#include "harness/trial/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harness/analysis/turns.hpp"
#include "harness/trial/ceiling_history.hpp"
#include "harness/trial/turn.hpp"

namespace layerbench {
namespace {

void take_round(const Bench& bench, const std::vector<Contestant>& contestants, const Conditions& conditions,
                unsigned round) {
    std::vector<std::size_t> order(contestants.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, bench.job.random);
    for (const std::size_t index : order) {
        const Contestant& contestant = contestants[index];
        if (clean_turns(contestant.turns).size() >= conditions.repeats) continue;
        bench.job.progress.detail(fmt::format("round {} of {}, {}", round,
                                              std::max(round, conditions.repeats), contestant.subject.name));
        Turn turn = take_turn(bench, contestant.subject, conditions, contestant.warmup);
        turn.round = round;
        turn.contaminated = contamination_of(turn);
        contestant.turns.push_back(std::move(turn));
    }
}

}  // namespace

void take_rounds(const Bench& bench, const std::vector<Contestant>& contestants,
                 const Conditions& conditions) {
    bench.stage(fmt::format("turns under {}",
                            conditions.generator == GeneratorKind::wrk ? "wrk" : "the built-in generator"));
    const auto ceiling =
        std::ranges::find_if(contestants, [](const auto& c) { return c.subject.name == "beast"; });
    const CeilingHistory history{bench.job.result, conditions,
                                 ceiling->subject.traits.replies.back().raw.size()};
    const auto turns_left = [&] {
        std::size_t left = 0;
        for (const Contestant& each : contestants)
            left += conditions.repeats - clean_turns(each.turns).size();
        return left;
    };

    for (unsigned round = 1; round <= most_rounds(conditions.repeats) && turns_left() > 0; ++round) {
        bench.job.progress.expect(
            from_seconds((conditions.duration_s + 0.2) * static_cast<double>(turns_left())));
        take_round(bench, contestants, conditions, round);
        const Turn& latest = ceiling->turns.back();
        const std::string shortfall =
            latest.round == round && latest.contaminated.empty() ? history.shortfall(latest) : "";
        for (const Contestant& each : contestants) {
            Turn& turn = each.turns.back();
            if (turn.round == round && turn.contaminated.empty()) turn.contaminated = shortfall;
        }
    }
    history.add(clean_turns(ceiling->turns));
}

}  // namespace layerbench
