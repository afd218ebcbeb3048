#include "harness/analysis/profile/why.hpp"

#include <gmock/gmock.h>

#include "harness/analysis/profile/cost_changes.hpp"
#include "harness/output/why.hpp"

namespace layerbench::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

struct ChangedRow {
    Metric metric;
    double base;
    double head;
    Verdict vote = Verdict::worse;
};

/// One function, or a wait of some kind in it.
struct ChangedFunction {
    std::string name;
    double base;
    double head;
    std::string kind;
    std::optional<double> one_in;
};

/// Plays the measurements that an explanation asks for.
class Inquiry {
public:
    explicit Inquiry(const std::vector<ChangedRow>& rows, Verdict verdict = Verdict::worse) {
        run_.conditions.connections = 64;
        run_.comparisons[0].verdict = verdict;
        run_.comparisons[0].metrics[Metric::syscalls_per_request].verdict = Verdict::same;
        for (const ChangedRow& row : rows) {
            run_.comparisons[0].metrics[row.metric] = {
                .paired = Ratio{row.head / row.base}, .margin = row.metric->margin, .verdict = row.vote};
            run_.servers[0].metrics[row.metric] = {row.base};
            run_.servers[1].metrics[row.metric] = {row.head};
        }
    }

    Inquiry& finds(CostBasis basis, const std::vector<ChangedFunction>& functions,
                   const std::string& unavailable = {}) {
        EXPECT_EQ(next_basis(run_), basis);
        for (const int side : {0, 1}) {
            OwnCosts& costs = run_.servers[side].own_costs[basis] = {.unavailable = unavailable};
            for (const ChangedFunction& each : functions) {
                const double cost = side == 0 ? each.base : each.head;
                const OwnLine line{.per_request = cost, .one_in = side == 0 ? std::nullopt : each.one_in};
                costs.functions.push_back({each.name, each.kind, cost, {cost}, 0, {line}});
                costs.total_per_request += cost - (basis == CostBasis::cpu ? each.base : 0);
            }
            if (basis == CostBasis::cpu)
                costs.total_per_request +=
                    slowdown * *value_of(run_.servers[0].metrics, Metric::cpu_ns_per_request);
        }
        return *this;
    }

    /// Fails the test if more would be measured.
    std::string says(Cause cause) {
        EXPECT_EQ(next_basis(run_), std::nullopt);
        run_.comparisons[0].why = why_of(run_);
        EXPECT_EQ(run_.comparisons[0].why.value().cause, cause);
        return why_sentence({.verdict = run_.comparisons[0].verdict, .runs = {run_}});
    }

    double slowdown = 1;  ///< Of the host, since the verdict.

private:
    Run run_{.servers = {{{.name = "base"}}, {{.name = "head"}}}, .comparisons = {{{"base", "head"}}}};
};

const ChangedRow dearer_by_5us{Metric::cpu_ns_per_request, 10'000, 15'000};
const std::string no_perf = "perf events are denied";

TEST(Why, RanksByTimeAndSaysHowMuchThatExplains) {
    EXPECT_EQ(Inquiry{{dearer_by_5us}}
                  .finds(CostBasis::cpu, {{"label", 100, 600}, {"owner", 300, 4800}})
                  .says(Cause::cpu),
              "4.50 µs more CPU for each request in owner. That is about 90% of the change in CPU.");
    EXPECT_THAT(Inquiry{{dearer_by_5us}}
                    .finds(CostBasis::cpu, {{"a", 0, 2000}, {"b", 0, 1500}, {"c", 0, 1500}})
                    .says(Cause::cpu),
                HasSubstr("about 40% of the change in CPU, and 3 functions make up about all."));
}

TEST(Why, AChangeThatTheSamplesMissedIsNotPutDownToTheLittleThatTheySaw) {
    EXPECT_THAT(Inquiry{{dearer_by_5us}}
                    .finds(CostBasis::cpu, {{"label", 100, 600}})
                    .finds(CostBasis::instructions, {{"label", 400, 2400}})
                    .says(Cause::cache_or_layout),
                AllOf(HasSubstr("about 10% of the change"), HasSubstr("That leaves cache misses")));
}

TEST(Why, TheShareIsOfTheVerdictsChangeAtTheHostsPresentSpeed) {
    Inquiry inquiry{{dearer_by_5us}};
    inquiry.slowdown = 1.4;
    EXPECT_THAT(inquiry.finds(CostBasis::cpu, {{"price", 0, 4200}}).says(Cause::cpu),
                HasSubstr("about 60% of the change"));
}

TEST(Why, ASmallChangeIsNotPutDownToALargeFunctionThatWavers) {
    const auto without_valgrind = [](const ChangedFunction& function) {
        return Inquiry{{{Metric::cpu_ns_per_request, 24'000, 25'000}}}
            .finds(CostBasis::instructions, {}, "valgrind cannot enter a container")
            .finds(CostBasis::cpu, {function})
            .says(Cause::cpu);
    };
    EXPECT_THAT(without_valgrind({"send_reply", 3700, 4900}), Not(HasSubstr("send_reply")));
    EXPECT_THAT(without_valgrind({"audit", 0, 1000}), HasSubstr("audit"));
}

TEST(Why, SamplesOfAFarLargerChangeThanTheVerdictsNameNothing) {
    Inquiry inquiry{{{Metric::cpu_ns_per_request, 10'000, 10'400}}};
    inquiry.finds(CostBasis::instructions, {}).finds(CostBasis::cpu, {{"flush", 7000, 9500}});
    EXPECT_THAT(inquiry.says(Cause::cache_or_layout), Not(HasSubstr("flush")));
}

TEST(Why, NamesRareWorkAndSyscalls) {
    EXPECT_THAT(Inquiry{{dearer_by_5us}}
                    .finds(CostBasis::cpu, {{"label", 100, 160}, {"sweep", 0, 4900, "", 1017}})
                    .says(Cause::rare_work),
                HasSubstr("in sweep. It is rare work, on about 1 request in 1,000."));
    EXPECT_THAT((Inquiry{{dearer_by_5us, {Metric::syscalls_per_request, 3, 30}}}
                     .finds(CostBasis::cpu, {{"label", 100, 600}, {"stat_all", 0, 4500}})
                     .says(Cause::syscalls)),
                AllOf(HasSubstr("in stat_all."), HasSubstr("syscalls changed")));
}

TEST(Why, ALockThatCostsThroughputOutranksTheCpuThatItCosts) {
    Inquiry inquiry{
        {{Metric::cpu_ns_per_request, 30'000, 33'000}, {Metric::requests_per_second, 60'000, 34'000}}};
    EXPECT_THAT(
        inquiry.finds(CostBasis::waiting, {{"handle", 0, 50'000, "lock"}}).says(Cause::waiting),
        AllOf(StartsWith("50.0 µs more waiting for each request in handle."), HasSubstr("for a lock")));
}

TEST(Why, AThroughputThatIsNotSettledIsLookedIntoButProvesNoWait) {
    const std::vector<ChangedRow> rows{dearer_by_5us,
                                       {Metric::requests_per_second, 30'000, 10'000, Verdict::inconclusive}};
    EXPECT_THAT(Inquiry{rows}.finds(CostBasis::waiting, {{"handle", 0, 50'000, "lock"}}).says(Cause::waiting),
                HasSubstr("in handle"));
    EXPECT_THAT(Inquiry{rows}
                    .finds(CostBasis::waiting, {})
                    .finds(CostBasis::cpu, {{"price", 0, 5000}})
                    .says(Cause::cpu),
                HasSubstr("in price"));
}

TEST(Why, ThroughputThatCpuAccountsForIsNoWait) {
    Inquiry inquiry{{dearer_by_5us, {Metric::requests_per_second, 100'000, 66'000}}};
    EXPECT_THAT(inquiry.finds(CostBasis::cpu, {{"price", 0, 5000}}).says(Cause::cpu), HasSubstr("price"));
}

TEST(Why, ATimerIsNotPutDownToASmallWaitOrToSomeCpu) {
    Inquiry inquiry{{dearer_by_5us, {Metric::unloaded_latency_p50_us, 20, 3020}}};
    inquiry.finds(CostBasis::waiting, {{"log", 0, 2000, "lock"}}).finds(CostBasis::cpu, {{"price", 0, 5000}});
    EXPECT_THAT(inquiry.says(Cause::waiting),
                AllOf(StartsWith("the change is in waiting"), HasSubstr("timers"),
                      HasSubstr("Besides: 5.00 µs more CPU")));
}

TEST(Why, WithoutPerfInstructionsNameOnlyWhatTheyAccountFor) {
    const auto without_perf = [] { return Inquiry{{dearer_by_5us}}.finds(CostBasis::cpu, {}, no_perf); };
    EXPECT_EQ(
        without_perf().finds(CostBasis::instructions, {{"price", 1000, 31'000}}).says(Cause::instructions),
        "30,000 more instructions for each request in price. That is about all of the change in "
        "instructions.");
    EXPECT_THAT(without_perf()
                    .finds(CostBasis::instructions, {{"label", 400, 2400}, {"owner", 5, 75}})
                    .says(Cause::cache_or_layout),
                AllOf(Not(HasSubstr("label")), HasSubstr("cache misses"), HasSubstr(no_perf)));
    EXPECT_THAT(
        without_perf().finds(CostBasis::instructions, {}, "valgrind is not installed").says(Cause::cpu),
        AllOf(Not(HasSubstr("cache")), HasSubstr("valgrind"), HasSubstr(no_perf)));
    EXPECT_THAT((Inquiry{{{Metric::unloaded_latency_p50_us, 20, 1020}}}
                     .finds(CostBasis::waiting, {}, no_perf)
                     .says(Cause::waiting)),
                AllOf(HasSubstr("in waiting"), HasSubstr(no_perf)));
}

TEST(Why, AChangeTooSmallToSampleIsCountedFirst) {
    Inquiry inquiry{{{Metric::cpu_ns_per_request, 10'000, 10'300}}};
    EXPECT_THAT(inquiry.finds(CostBasis::instructions, {{"price", 0, 2000}}).says(Cause::instructions),
                HasSubstr("price"));
}

TEST(Why, OfAMixedVerdictIsOfItsLossInTimeOrElseOfItsGain) {
    const ChangedRow cheaper{Metric::cpu_ns_per_request, 15'000, 10'000, Verdict::better};
    Inquiry slower{{cheaper, {Metric::unloaded_latency_p50_us, 20, 1020}}, Verdict::mixed};
    EXPECT_THAT(slower.finds(CostBasis::waiting, {{"batch", 0, 1e6, "sleep"}}).says(Cause::waiting),
                StartsWith("1.00 ms more waiting for each request in batch."));
    Inquiry larger{{cheaper, {Metric::resident_growth_bytes_per_request, 1, 500}}, Verdict::mixed};
    EXPECT_THAT(larger.finds(CostBasis::cpu, {{"price", 6000, 1000}}).says(Cause::cpu),
                StartsWith("5.00 µs less CPU for each request in price."));
}

TEST(CostChanges, OneInOneRoundAloneOrWithinSamplingErrorIsNone) {
    EXPECT_TRUE(cost_changes({}, {{{"timer", "", 500, {1000, 0}}}}).empty());
    EXPECT_TRUE(cost_changes({{{"f", "", 100, {100}, 25}}}, {{{"f", "", 140, {140}, 35}}}).empty());
}

TEST(CostChanges, AFewWaitsThatAreAlikeAreEnough) {
    EXPECT_EQ(
        cost_changes({{{"f", "sleep", 100, {100}, 25, {}, 1}}}, {{{"f", "sleep", 140, {140}, 25, {}, 1}}})
            .size(),
        1);
}

TEST(CostChanges, ARenamedFunctionIsNoneAndTheLineIsTheNewOne) {
    const OwnLine query{"a.cpp:10", "sqlite3_step", 5000};
    const auto changes = cost_changes(
        {{{"old_name", "", 9000, {9000}}, {"item", "", 5000, {5000}, 0, {query}}}},
        {{{"new_name", "", 9000, {9000}}, {"item", "", 5500, {5500}, 0, {query, {"a.cpp:20", "", 500}}}}});
    ASSERT_EQ(changes.size(), 1);
    EXPECT_EQ(changes[0].line.location, "a.cpp:20");
}

TEST(CostChanges, OfASharedLineAreItsCallersIfOnlyOneOfThoseChanged) {
    const auto hashing = [](double for_login, double for_search) {
        const double sum = for_login + for_search;
        return OwnCosts{{{"hash",
                          "",
                          sum,
                          {sum},
                          0,
                          {{"a.cpp:3", "", for_login, {{"login", "", 1}}},
                           {"a.cpp:3", "", for_search, {{"search", "", 1}}}}}}};
    };
    const CostChange for_one = cost_changes(hashing(9000, 100), hashing(9100, 2000)).at(0);
    EXPECT_EQ(for_one.function, "search");
    EXPECT_EQ(for_one.line.via, "hash");
    EXPECT_EQ(for_one.head, 2000);
    const CostChange for_both = cost_changes(hashing(1000, 1000), hashing(2100, 2000)).at(0);
    EXPECT_EQ(for_both.function, "hash");
    EXPECT_TRUE(for_both.line.callers.empty());
}

}  // namespace
}  // namespace layerbench::testing
