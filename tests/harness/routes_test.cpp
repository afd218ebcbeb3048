#include "harness/analysis/routes.hpp"

#include <gtest/gtest.h>

namespace layerbench::testing {
namespace {

/// The decision when the mix as a whole gives `by_mix`, and its rare route costs `ratio` times as much.
RouteDecision decided_with_rare_route(Verdict by_mix, double ratio, double noise = 0.02) {
    Comparison comparison;
    comparison.plan.emplace();
    for (int i = 0; i < 12; ++i) {
        const auto costing = [](double ns) { return RouteReading{1, {{Metric::cpu_ns_per_request, ns}}}; };
        Pair& pair = comparison.pairs.emplace_back();
        pair.base.routes = {costing(1000), costing(1000)};
        pair.head.routes = {costing(1000), costing(1000 * ratio * (1 + noise * (i % 3 - 1)))};
    }
    comparison.requests = compare_routes(comparison, {{.name = "usual"}, {.name = "rare"}}, {}, {},
                                         {.question = Question::verdict});
    return decide_with_routes({by_mix}, comparison, std::nullopt);
}

TEST(Routes, OneThatGotClearlyDearerDecidesThoughTheMixHidesIt) {
    for (const Verdict by_mix : {Verdict::same, Verdict::inconclusive}) {
        const RouteDecision decision = decided_with_rare_route(by_mix, 2);
        EXPECT_EQ(decision.verdict, Verdict::worse);
        EXPECT_EQ(decision.request, "rare");
    }
    EXPECT_EQ(decided_with_rare_route(Verdict::better, 2).verdict, Verdict::mixed);
}

TEST(Routes, ASmallOrUnsureChangeHasNoVoteAndAGainSettlesNoDoubt) {
    EXPECT_EQ(decided_with_rare_route(Verdict::same, 1.15).verdict, Verdict::same);
    EXPECT_EQ(decided_with_rare_route(Verdict::same, 1.4, 0.6).verdict, Verdict::same);
    EXPECT_EQ(decided_with_rare_route(Verdict::same, 0.5).verdict, Verdict::better);
    EXPECT_EQ(decided_with_rare_route(Verdict::inconclusive, 0.5).verdict, Verdict::inconclusive);
}

}  // namespace
}  // namespace layerbench::testing
