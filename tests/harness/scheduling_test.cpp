// Rounds of made-up turns.

#include <gmock/gmock.h>

#include <set>

#include "harness/analysis/ladder/turns.hpp"
#include "harness/measure/ladder/rounds.hpp"

namespace layerbench::testing {
namespace {

class Scheduling : public ::testing::Test {
protected:
    /// Two series of turns. `disturbed` says whether the nth turn of the first is contaminated.
    void take_turns(const std::function<bool(std::size_t)>& disturbed, const RoundHooks& hooks = {}) {
        const auto take = [&](char name) {
            order += name;
            Turn turn{.requests = 200'000, .wall_ns = 2e9};
            turn.other_cpu_share = name == 'a' && disturbed(first.size()) ? 0.5 : 0;
            return turn;
        };
        take_rounds({{conditions, [&](unsigned) { return take('a'); }, first},
                     {conditions, [&](unsigned) { return take('b'); }, second}},
                    hooks, progress, random);
    }

    Progress progress;
    std::mt19937_64 random{2};

    const Conditions conditions{.duration_s = 2, .repeats = 5};
    std::vector<Turn> first;
    std::vector<Turn> second;
    std::string order;
};

TEST_F(Scheduling, EachRoundHasOneTurnOfEachSeriesInAnOrderOfItsOwn) {
    take_turns([](std::size_t) { return false; });
    ASSERT_EQ(order.size(), 10U);
    std::set<std::string> orders;
    for (std::size_t at = 0; at < order.size(); at += 2) orders.insert(order.substr(at, 2));
    EXPECT_THAT(orders, ::testing::ElementsAre("ab", "ba"));
    EXPECT_EQ(first.back().round, 5U);
}

TEST_F(Scheduling, OnlyTheSeriesThatLostATurnMakesUpForIt) {
    take_turns([](std::size_t turn) { return turn == 1; });
    EXPECT_EQ(first.size(), 6U);
    EXPECT_EQ(clean_turns(first).size(), 5U);
    EXPECT_EQ(second.size(), 5U);
}

TEST_F(Scheduling, AHostThatStaysBusyGetsHalfAsManyRoundsAgainAndNoMore) {
    take_turns([](std::size_t) { return true; });
    EXPECT_EQ(first.size(), 8U);
    EXPECT_EQ(order.size(), 8U + 5U);
}

TEST_F(Scheduling, ASpoiledRoundIsDroppedWhole) {
    take_turns([](std::size_t) { return false; },
               {.spoiled = [](unsigned round) { return round == 2 ? "why" : ""; }});
    for (const std::vector<Turn>& turns : {first, second}) {
        EXPECT_EQ(turns.size(), 6U);
        EXPECT_EQ(turns.at(1).contaminated, "why");
    }
}

}  // namespace
}  // namespace layerbench::testing
