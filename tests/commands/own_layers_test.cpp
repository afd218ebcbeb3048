// Ladders and gates of the user's own rungs, and rankings.

#include <fmt/format.h>

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

const Layer& layer_named(const Outcome& outcome, const std::string& name) {
    const std::vector<Layer>& layers = outcome.result.runs.at(0).layers;
    return layers.at(std::ranges::find(layers, name, &Layer::name) - layers.begin());
}

std::string rung_option(const std::string& name, const std::string& arguments) {
    return server_option(name + "=" + specimen(arguments), "--rung");
}

TEST(OwnRungs, EachGetsAStepAndACheaperOneANegativeStep) {
    const Workspace workspace;
    const Outcome outcome = workspace.layerbench(
        "ladder --quick --duration 500ms --repeats 1 --connections 4 --ceiling bare" +
        rung_option("bare", "costly") + rung_option("auth", "costly cpu-us=400 allocations=3") +
        server_option(specimen("costly allocations=3 syscalls=2")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    const Layer& auth = layer_named(outcome, "auth");
    const Layer& app = layer_named(outcome, "app");
    EXPECT_GT(auth.cpu_ns, 200e3) << outcome;
    EXPECT_LT(app.cpu_ns, -200e3) << outcome;
    EXPECT_EQ(value_of(auth.metrics, Metric::allocations_per_request), 3);
    EXPECT_EQ(value_of(app.metrics, Metric::allocations_per_request), 0);
    EXPECT_EQ(outcome.result.runs[0].comparison("app")->base, "bare");

    const Layer& floor = layer_named(outcome, "kernel + Asio");
    ASSERT_EQ(floor.parts.size(), 2);
    EXPECT_NEAR(floor.parts[0].cpu_ns + floor.parts[1].cpu_ns, floor.cpu_ns, 1);
    EXPECT_EQ(workspace.shell("layerbench report ../result.json").out, outcome.out);
    EXPECT_THAT(workspace.shell("layerbench report ../result.json --format html").out, HasSubstr("auth"));
}

TEST(OwnRungs, TheExampleServicesRungsSendItsRecordedReply) {
    const Workspace workspace;
    workspace.must(fmt::format("cp {} .; ln -s {} {} .; echo all: >Makefile",
                               shell_quote(source_file("examples/rungs/layerbench.toml").string()),
                               specimen("shelf"), specimen("bare-pistache")));
    const Outcome outcome =
        workspace.layerbench("ladder --quick --duration 50ms --repeats 1 --connections 4");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    for (const char* name : {"routing", "auth", "app"})
        EXPECT_GT(value_of(layer_named(outcome, name).metrics, Metric::allocations_per_request), 0) << name;
    EXPECT_EQ(problem(outcome.result, ProblemCode::reply_size), "");
}

TEST(OwnRungs, TheGateNamesTheRungThatGrewAndNoOther) {
    const Workspace workspace;
    const auto gate = [&](int in_auth, const std::string& option = "") {
        return workspace.layerbench(
            "gate --connections 4" + option + rung_option("bare", "costly allocations=2") +
            rung_option("auth", fmt::format("costly allocations={}", 2 + in_auth)) +
            server_option(specimen(fmt::format("costly allocations={}", 6 + in_auth))));
    };
    workspace.write("layerbench-budgets.toml",
                    "[profiles.default.bare]\nallocations_per_request = 2\n"
                    "[profiles.default.auth]\nallocations_per_request = 'bare + 3'\n"
                    "[profiles.default.app]\nallocations_per_request = 'auth + 4'\n");
    const Outcome grown = gate(5);
    EXPECT_EQ(grown.exit, 1) << grown;
    EXPECT_THAT(grown.out, HasSubstr("The auth layer went from 3 to 5 allocations"));
    EXPECT_THAT(grown.out, HasSubstr("1 of 3 budgets over"));
    ASSERT_EQ(gate(5, " --update").exit, 0);
    EXPECT_THAT(workspace.read("layerbench-budgets.toml"),
                ::testing::AllOf(HasSubstr("bare + 5"), HasSubstr("auth + 4")));
}

TEST(OwnRungs, AndRankingsThatCannotWorkAreRefusedAtOnce) {
    const Workspace workspace;
    for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
             {"ladder --quick --server x --rung ./hello", "NAME=CMD"},
             {"ladder --quick --server x --rung beast=x", "which layerbench uses"},
             {"ladder --quick --server x --rung bare=x --ceiling bore", "bare"},
             {"rank a=x", "two candidates"},
             {"rank a=x b=y --vary n=1,2", "Drop one"},
             {"compare --base x --head y --layouts 4", "needs their sources"}}) {
        const Outcome outcome = workspace.shell("layerbench " + arguments);
        EXPECT_EQ(outcome.exit, 2) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
}

TEST(Rank, OrdersVariedCandidatesInEveryFormat) {
    const Workspace workspace;
    const Outcome outcome =
        workspace.layerbench("rank --connections 4 --margin 30% --note sizes --vary us=900,0,300" +
                             server_option(specimen("costly cpu-us={us}")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    std::vector<std::string> places;
    for (const Placing& placing : outcome.result.runs.at(0).ranking)
        places.push_back(fmt::format("{}. {}", placing.place, placing.name));
    EXPECT_THAT(places, ::testing::ElementsAre("1. us=0", "2. us=300", "3. us=900")) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("measured afresh"));
    for (const std::string format : {"markdown", "csv", "html"})
        EXPECT_THAT(workspace.shell("layerbench report ../result.json --format " + format).out,
                    HasSubstr("us=900"));
    EXPECT_THAT(workspace.shell("layerbench journal").out, HasSubstr("us=0 is best"));
}

TEST(Rank, BuildsEachCandidateInAFolderOfItsOwn) {
    const Workspace workspace;
    const Outcome outcome = workspace.layerbench(
        "rank --connections 4 --decide-by allocations --vary n=4,1 --build 'echo allocations={n} >built'" +
        server_option(specimen("costly $(cat built)")));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(outcome.result.runs.at(0).ranking.at(1).ratio, 4) << outcome;
    EXPECT_FALSE(fs::exists(workspace.path() / "built"));
}

TEST(Rank, CountsTheAllocationsUnderEachAllocator) {
    const std::string costly = specimen("costly allocations=3");
    const Outcome outcome = Workspace{}.layerbench(
        "rank --connections 4 --decide-by allocations --vary "
        "library=,libjemalloc.so.2,libtcmalloc_minimal.so.4" +
        server_option("LD_PRELOAD={library} " + costly));
    ASSERT_EQ(outcome.exit, 0) << outcome;
    for (const ServerResult& server : outcome.result.runs.at(0).servers)
        EXPECT_EQ(value_of(server.metrics, Metric::allocations_per_request), 3) << server.name;
}

TEST(Rank, RefusesACandidateWithAnotherBody) {
    const Outcome outcome =
        Workspace{}.layerbench("rank --vary word=one,two" + server_option(specimen("faulty body={word}")));
    EXPECT_EQ(outcome.exit, 3);
    EXPECT_THAT(problem(outcome.result, ProblemCode::replies_differ), HasSubstr("word=two")) << outcome;
}

}  // namespace
}  // namespace layerbench::testing
