#include "harness/measure/profile/own_costs.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "harness/measure/profile/call_graph.hpp"
#include "harness/measure/profile/waits.hpp"
#include "harness/output/flame.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/own_costs.hpp"

namespace layerbench::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

SampledFrame own_frame(const std::string& function, const std::string& location) {
    return {.function = function, .module = "/srv/shop", .is_own = true, .location = location};
}

SampledFrame library_frame(const std::string& function, const std::string& library = "libsqlite3") {
    return {function, "/usr/lib/" + library + ".so.0"};
}

SampledFrame kernel_frame(const std::string& function) {
    return {function, "[kernel]", true};
}

TEST(OwnCosts, GoToTheNearestOwnLineButNotToTheEventLoopOrTheNetwork) {
    const SampledFrame main = own_frame("main", "shop.cpp:90");
    const SampledFrame run = library_frame("Server::run", "libhttp");
    const SampledFrame step = own_frame("Query::step", "db.cpp:9");
    const ProfiledRounds rounds{
        {.requests = 10,
         .stacks = {
             {{library_frame(""), library_frame("sqlite3_step"), step, own_frame("search", "shop.cpp:40"),
               run, main},
              {3, 300}},
             {{library_frame("sqlite3_step"), step, own_frame("item", "shop.cpp:30"), run, main}, {1, 100}},
             {{kernel_frame("clear_page"), kernel_frame("handle_mm_fault"),
               own_frame("banner", "shop.cpp:50"), run, main},
              {1, 100}},
             {{kernel_frame("tcp_sendmsg"), library_frame("send", "libc"), own_frame("reply", "shop.cpp:60"),
               run, main},
              {6, 600}},
             {{library_frame("parse", "libhttp"), run, main}, {9, 900}}}}};
    const OwnCosts costs = own_costs_in(rounds, CostBasis::cpu);
    ASSERT_EQ(costs.functions.size(), 2);
    EXPECT_EQ(costs.total_per_request, 200);
    EXPECT_EQ(costs.functions[0].per_request, 40);
    EXPECT_EQ(describe_place(costs.functions[0].function, costs.functions[0].lines.at(0)),
              "Query::step (db.cpp:9), via sqlite3_step, 75% from search (shop.cpp:40)");
    EXPECT_EQ(costs.functions[1].function, "banner");
    EXPECT_THAT(kernel_shares_in(rounds), ::testing::ElementsAre(::testing::Pair("TCP", 6.0 / 7),
                                                                 ::testing::Pair("page faults", 1.0 / 7)));
    EXPECT_EQ(flame_of(rounds).at(0).ns_per_request, 200);

    std::map<std::string, double> all;
    for (const OwnCost& cost : own_costs_in(rounds, CostBasis::cpu, Booking::whole_server).functions)
        all[cost.function] = cost.per_request;
    EXPECT_EQ(all, (std::map<std::string, double>{
                       {"Query::step", 40}, {"banner", 10}, {"send", 60}, {"parse", 90}}));
}

TEST(OwnCosts, SamplesThatCrowdIntoFewVolleysAreRareWork) {
    ProfiledRounds rounds{{.requests = 16'000}};
    for (int volley = 1; volley <= 1000; ++volley) {
        rounds[0].volley_ends.push_back(volley);
        const auto sample = [&](const char* caller, int count) {
            rounds[0].stacks[{own_frame("hash", "a.cpp:3"), own_frame(caller, "a.cpp:9")}] +=
                {static_cast<std::uint64_t>(count), 1.0 * count, 0, std::vector(count, volley - 0.5)};
        };
        if (volley % 50 == 0) sample("sweep", 10);
        if (volley % 20 == 0) sample("cheap", 1);
        sample("dear", 30);
    }
    std::map<std::string, std::optional<double>> one_in;
    const OwnCosts costs = own_costs_in(rounds, CostBasis::cpu, Booking::whole_server);
    for (const OwnLine& line : costs.functions.at(0).lines) one_in[line.callers.at(0).function] = line.one_in;
    EXPECT_NEAR(one_in.at("sweep").value(), 800, 10);
    EXPECT_FALSE(one_in.at("cheap"));
    EXPECT_FALSE(one_in.at("dear"));
}

TEST(OwnCosts, AWaitIsUncertainAsFarAsTheRequestsDiffer) {
    const auto deviation = [](std::uint64_t requests) {
        const ProfiledRound round{.requests = requests,
                                  .stacks = {{{own_frame("nap", "a.cpp:1")}, {4, 4 * 10, 4 * 100}}}};
        return own_costs_in({round}, CostBasis::waiting).functions.at(0).deviation.value();
    };
    EXPECT_EQ(deviation(4), 0);
    EXPECT_NEAR(deviation(1000), 0.02, 0.001);
}

TEST(Switches, IdlePlacesAndPreemptionAreNoWaits) {
    const auto wait = [](const char* function, double from, double to, const char* how = "") {
        return fmt::format(
            "7 {0}: \n\tffffffff81000000 schedule ([kernel.kallsyms])\n\t10 {1} (/srv/shop)\n\n"
            "7 {0}: PERF_RECORD_SWITCH OUT {2}\n7 {3}: PERF_RECORD_SWITCH IN\n",
            from, function, how, to);
    };
    const std::string text = wait("next_job", 1, 1.5) + wait("take_lock", 2, 2.25) +
                             wait("compute", 3, 4, "preempt") + wait("next_job", 5, 7) +
                             wait("take_lock", 8, 8.25);
    const Switches seen = parse_switches(text, {{6, 6.5}});
    ASSERT_EQ(seen.waits.size(), 1);
    EXPECT_EQ(seen.waits.begin()->first.back().function, "take_lock");
    EXPECT_EQ(seen.waits.begin()->second.period, 0.5e9);
    EXPECT_EQ(seen.lost_share, 0);
    EXPECT_EQ(parse_switches(text + "7 9.0: PERF_RECORD_LOST lost 16\n", {}).lost_share, 0.5);
}

TEST(CallGraph, ALibraryCountsTowardsItsCallerUnlessItCallsBack) {
    StackWeights stacks;
    add_call_graph(
        "ob=(1) /usr/lib/libhttp.so.0\nfl=(1) ???\nfn=(1) serve\n0x10 0 5\n"
        "cob=(2) /srv/shop\ncfi=(2) /srv/shop.cpp\ncfn=(2) Store::item(int)\ncalls=1 0x20 3\n0x14 0 107\n\n"
        "ob=(2)\nfl=(2)\nfn=(2)\n0x20 3 7\ncob=(3) /usr/lib/libsqlite3.so.0\ncfn=(3) sqlite3_step\ncalls=1 "
        "0x30 0\n0x24 4 100\n\n"
        "ob=(3)\nfl=(1)\nfn=(3)\n0x30 0 100\ntotals: 112\n",
        is_users, stacks);
    std::map<std::string, double> costs;
    for (const auto& [stack, weight] : stacks)
        costs[stack.back().function + "/" + stack.front().function] += weight.period;
    EXPECT_EQ(costs,
              (std::map<std::string, double>{
                  {"serve/serve", 5}, {"Store::item/Store::item", 7}, {"Store::item/sqlite3_step", 100}}));
}

RC_GTEST_PROP(CallGraph, AnyLinesAreReadWithoutHarm, ()) {
    const auto line =
        rc::gen::element<std::string>("ob=(1) /a", "fn=(1) f", "fn=(2)", "cfn=(3) g", "cfn=", "calls=1 0x1 1",
                                      "0x1 1 5", "0x", "fi=(9)", "=", "");
    std::string dump;
    double most = 0;
    for (const std::string& each : *rc::gen::container<std::vector<std::string>>(line)) {
        dump += each + "\n";
        most += each == "0x1 1 5" ? 5 : 0;
    }
    StackWeights stacks;
    add_call_graph(dump, is_users, stacks);
    for (const auto& [stack, weight] : stacks) most -= weight.period;
    RC_ASSERT(most >= 0);
}

TEST(FlameGraph, KeepsSymbolsAsTextAndColoursChanges) {
    const std::vector<FlameNode> base{{0, "all", 100}, {1, "a", 80}};
    const std::vector<FlameNode> head{{0, "all", 200}, {1, "<script>\"", 150}, {1, "a", 50}};
    const std::string markup = flame_graph(head, &base).markup();
    EXPECT_THAT(markup, Not(HasSubstr("<script>")));
    EXPECT_THAT(markup, ::testing::ContainsRegex("class=\"fell\"[^>]*left:75.00%;width:25.00%"));
}

TEST(Footnotes, AMessageAppearsOnce) {
    const Result result{.problems = {{ProblemCode::adjusted, {}, "base", "Odd."},
                                     {ProblemCode::adjusted, {}, "head", "Odd."}}};
    EXPECT_EQ((Footnotes{result, {}}.text()), "Note on base, head: Odd.\n");
}

}  // namespace
}  // namespace layerbench::testing
