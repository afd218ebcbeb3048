#include "harness/analysis/verdict/routes.hpp"

#include <gtest/gtest.h>

namespace layerbench::testing {
namespace {

struct RouteCost {
    double ratio = 1;  ///< Of head to base.
    double noise = 0.02;
};

std::vector<Pair> pairs_with(const std::vector<RouteCost>& routes) {
    const auto costing = [](double ns) { return RouteReading{1, {{Metric::cpu_ns_per_request, ns}}}; };
    std::vector<Pair> pairs(12);
    for (int i = 0; Pair & pair : pairs) {
        for (const auto& [ratio, noise] : routes) {
            pair.base.routes.push_back(costing(1000));
            pair.head.routes.push_back(costing(1000 * ratio * (1 + noise * (i % 3 - 1))));
        }
        ++i;
    }
    return pairs;
}

/// A mix whose rare route costs this much.
Comparison with_rare_route(RouteCost cost) {
    Comparison comparison;
    comparison.plan.emplace();
    comparison.pairs = pairs_with({{1, 0}, cost});
    comparison.requests = compare_routes(comparison, {{.name = "usual"}, {.name = "rare"}}, {}, {},
                                         {.question = Question::verdict});
    return comparison;
}

/// The decision when the mix as a whole gives `by_mix`, and its rare route costs `ratio` times as much.
RouteDecision decided_with_rare_route(Verdict by_mix, double ratio, double noise = 0.02) {
    return decide_with_routes({by_mix}, with_rare_route({ratio, noise}), std::nullopt);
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

TEST(Routes, GainsWeighTheSameAgainstADearerRouteWhetherOrNotTheMixHasSettled) {
    const auto verdict = [](bool has_settled, Metric gain, std::optional<Metric> decide_by = std::nullopt) {
        Comparison comparison = with_rare_route({2});
        comparison.metrics[gain].verdict = Verdict::better;
        return decide_with_routes(has_settled ? Decision{Verdict::better, gain} : Decision{}, comparison,
                                  decide_by)
            .verdict;
    };
    for (const bool has_settled : {true, false}) {
        EXPECT_EQ(verdict(has_settled, Metric::allocations_per_request), Verdict::worse);
        EXPECT_EQ(verdict(has_settled, Metric::resident_bytes), Verdict::mixed);
        EXPECT_EQ(verdict(has_settled, Metric::resident_bytes, Metric::resident_bytes), Verdict::better);
    }
}

TEST(Routes, OneSettlesThePairsOnlyIfItVotesAndNoOtherMayYetBeBetter) {
    const double z = z_for_routes(plan_checkpoints(100, 0.01), 2, {});
    const auto settle = [&](const std::vector<RouteCost>& routes, const Voting& voting = {}) {
        return are_settled_by_a_route(pairs_with(routes), routes.size(), voting, z);
    };
    EXPECT_TRUE(settle({{1}, {2}}));
    EXPECT_TRUE(settle({{0.5}, {2}}));
    EXPECT_FALSE(settle({{0.7, 0.6}, {2}}));
    EXPECT_FALSE(settle({{0.5}, {1}}));
    EXPECT_FALSE(settle({{2}}, {.ignored = {Metric::cpu_ns_per_request}}));
    EXPECT_FALSE(settle({{2}}, {.limits = {{Metric::cpu_ns_per_request, 1.1}}}));

    int voted_only = 0;
    for (int percent = 1; percent < 60; ++percent) {
        const RouteCost cost{1.5, percent / 100.0};
        const bool votes =
            decided_with_rare_route(Verdict::same, cost.ratio, cost.noise).verdict == Verdict::worse;
        const bool settles = settle({{1, 0}, cost});
        EXPECT_TRUE(votes || !settles) << percent;
        voted_only += votes && !settles ? 1 : 0;
    }
    EXPECT_GT(voted_only, 0) << "Looking many times must take more proof than looking once.";
}

}  // namespace
}  // namespace layerbench::testing
