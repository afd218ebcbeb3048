#include "harness/analysis/ladder/ranking.hpp"

#include <gmock/gmock.h>

#include "harness/config/candidates.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

MadeUpRun candidates_costing(const std::vector<double>& costs, std::uint64_t seed = 2) {
    std::vector<std::pair<std::string, Truth>> servers;
    servers.reserve(costs.size());
    for (const double cost : costs)
        servers.push_back(
            {std::string(1, static_cast<char>('a' + servers.size())), {{Metric::cpu_ns_per_request, cost}}});
    return MadeUpRun{servers, seed};
}

layerbench::Run ranked(const MadeUpRun& made_up, std::optional<Metric> by = std::nullopt) {
    return made_up.analysed({.question = Question::ranking, .decide_by = by}).run;
}

std::map<std::string, unsigned> places_in(const layerbench::Run& run) {
    std::map<std::string, unsigned> places;
    for (const Placing& placing : run.ranking) places[placing.name] = placing.place;
    return places;
}

TEST(Ranking, EqualCandidatesShareAPlaceAndTheNextIsSkipped) {
    const layerbench::Run run = ranked(candidates_costing({1.08, 1.04, 1, 1.04}).rotate(12));
    EXPECT_THAT(places_in(run), ElementsAre(Pair("a", 4), Pair("b", 2), Pair("c", 1), Pair("d", 2)));
    EXPECT_EQ(run.ranking.front().ratio, 1);
    EXPECT_LT(run.ranking.back().low, 1.08);
    EXPECT_GT(run.ranking.back().high, 1.08);
    EXPECT_TRUE(still_contested(run, false).empty());
}

TEST(Ranking, NeverGivesAWrongOrderHoweverNoisy) {
    const std::vector<double> costs{1.06, 1, 1.03, 1.03, 1.09};
    int parted = 0;
    for (std::uint64_t seed = 1; seed <= 40; ++seed) {
        MadeUpRun made_up = candidates_costing(costs, seed);
        made_up.noise.process = 0.001 * static_cast<double>(seed);
        const auto places = places_in(ranked(made_up.rotate(8)));
        for (const auto& [one, place] : places) {
            for (const auto& [other, others_place] : places) {
                if (place >= others_place) continue;
                EXPECT_LT(costs[one[0] - 'a'], costs[other[0] - 'a']) << seed;
                ++parted;
            }
        }
    }
    EXPECT_GT(parted, 40);
}

TEST(Ranking, APlaceThatIsSharedForWantOfProofSaysSoAndStaysContested) {
    MadeUpRun made_up = candidates_costing({1, 1.04, 3});
    made_up.noise.process = 0.04;
    const layerbench::Run run = ranked(made_up.rotate(6));
    EXPECT_THAT(places_in(run), ElementsAre(Pair("a", 1), Pair("b", 1), Pair("c", 3)));
    EXPECT_FALSE(run.ranking.front().settled);
    EXPECT_THAT(still_contested(run, false), ElementsAre("a", "b"));
}

TEST(Ranking, ALeadThatTheFinalDoesNotRepeatIsNone) {
    MadeUpRun made_up = candidates_costing({0.9, 1});
    EXPECT_EQ(ranked(made_up.rotate(30)).ranking.back().place, 2);
    made_up.samples.final = {"a", "b", 30};
    made_up.truths[0].clear();
    EXPECT_EQ(ranked(made_up.rotate(8)).ranking.back().place, 1);
}

TEST(Ranking, AnotherMetricMayDecideAndTheTradeIsNamed) {
    const Metric cpu = Metric::cpu_ns_per_request;
    const Metric latency = Metric::unloaded_latency_p50_us;
    MadeUpRun made_up{{{"frugal", {{latency, 2}}}, {"prompt", {{cpu, 1.3}}}}};
    made_up.as_usual();
    EXPECT_THAT(ranked(made_up).ranking.back().wins_in, ElementsAre(latency));
    const Placing second = ranked(made_up, latency).ranking.back();
    EXPECT_EQ(second.name, "frugal");
    EXPECT_THAT(second.wins_in, ElementsAre(cpu));
}

TEST(Candidates, AreEveryCombinationAndAValueStaysText) {
    const auto all = varied_candidates({"n=1,2", "word=a b,$(x)"}, {.command = "./shop {n} {word} {port}"});
    ASSERT_EQ(all.size(), 4);
    EXPECT_THAT(all[3].name, ::testing::AllOf(HasSubstr("n=2"), HasSubstr("word=$(x)")));
    EXPECT_EQ(all[3].server.command, "./shop 2 '$(x)' {port}");
    EXPECT_EQ(all[0].server.command, "./shop 1 'a b' {port}");
}

TEST(Candidates, ThatCannotBeRankedAreRefused) {
    const auto refusal = [](const std::vector<std::string>& texts) {
        return refusal_of([&] { varied_candidates(texts, {.command = "./shop {a} {b}"}); });
    };
    EXPECT_THAT(refusal({"a=1,2,3,4,5,6", "b=1,2,3,4,5,6"}), HasSubstr("32 candidates at most"));
    EXPECT_THAT(refusal({"a=1"}), HasSubstr("two candidates or more"));
    EXPECT_THAT(refusal({"c=1,2"}), HasSubstr("do not use"));
    EXPECT_THAT(refusal_of([] { named_candidates({"a=x", "a=y"}, {}); }), HasSubstr("Rename one"));
}

}  // namespace
}  // namespace layerbench::testing
