// Mixes, variables and logins, on a service built on Pistache and SQLite.

#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

class Bookshop : public ::testing::Test {
protected:
    void SetUp() override {
        fs::copy(source_file("tests/data/bookshop"), workspace.path());
        workspace.environment["PATH"] += ":" + fs::path{specimen("bookshop")}.parent_path().string();
    }

    void change(const std::string& text, const std::string& replacement) const {
        workspace.write("layerbench.toml", replace_all(workspace.read("layerbench.toml"), text, replacement));
    }

    [[nodiscard]] Outcome compare(const std::string& head, const std::string& options = "") const {
        return workspace.layerbench("compare --no-why --checks timing --base bookshop --head 'bookshop " +
                                    head + "' " + options);
    }

    Workspace workspace;
};

TEST_F(Bookshop, TheLadderReplaysEachRouteAndNoSecretIsSaved) {
    const Outcome outcome = workspace.layerbench("ladder --quick --html report.html");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    for (const char* route : {"book", "search", "order", "receipt", "report"}) {
        EXPECT_GT(outcome.server().request(route)->metrics.at(Metric::cpu_ns_per_request).value, 0) << route;
        EXPECT_THAT(outcome.out, HasSubstr(route));
    }
    EXPECT_GT(outcome.figure(Metric::cpu_ns_per_request, "beast").value, 0);
    EXPECT_THAT(outcome.json + outcome.out + outcome.err + workspace.read("report.html"),
                Not(::testing::ContainsRegex("s[0-9]{19,}x|s word")));
}

TEST_F(Bookshop, AFailedLoginNamesItsRowAndShowsNoSecret) {
    workspace.write("users.csv", workspace.read("users.csv") + "dan,not-his-password\n");
    const Outcome refused = workspace.layerbench("doctor --profile default");
    EXPECT_THAT(refused.err, ::testing::AllOf(HasSubstr("row 4"), HasSubstr("The login was refused")));
    change("path = \"/login\"", "path = \"/login\"\ncapture.other = { json = \"/absent\" }");
    const Outcome lacking = workspace.layerbench("doctor --profile default");
    EXPECT_THAT(lacking.err, HasSubstr("/absent"));
    EXPECT_THAT(lacking.err + lacking.json, Not(::testing::ContainsRegex("s[0-9]{19,}x|s word")));
}

TEST_F(Bookshop, TheServersOwnTallyMatchesTheWeights) {
    workspace.environment["BOOKSHOP"] = "tally=tally";
    const Outcome outcome = workspace.layerbench("sweep --over connections=16 --duration 3s --repeats 1");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    const std::string lives = workspace.read("tally");
    std::istringstream last{std::string{split(lives, "\n").back()}};
    std::map<std::string, double> counts;
    double all = 0;
    for (std::string route; last >> route >> counts[route];) all += counts[route];
    for (const auto& [route, weight] : std::map<std::string, double>{
             {"book", 64.5}, {"search", 25}, {"order", 5}, {"receipt", 5}, {"report", 0.5}})
        EXPECT_NEAR(counts[route], all * weight / 100, all * weight / 10'000 + 20) << route << '\n' << lives;
}

TEST_F(Bookshop, RemoteGeneratorsLogInAndSendTheMix) {
    const Outcome outcome = workspace.layerbench(
        "sweep --over rate=2000 --duration 500ms --repeats 1 --load-via env --load-via env");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    const Turn& turn = outcome.server().turns.at(0);
    EXPECT_NEAR(static_cast<double>(turn.routes.at(1).requests), 0.25 * static_cast<double>(turn.requests),
                10);
}

TEST_F(Bookshop, TheCountsOfTheMixAreThoseOfItsRoutesByTheirShares) {
    const Outcome outcome = workspace.layerbench("count");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    double weighted = 0;
    for (const RouteResult& route : outcome.server().requests)
        weighted += route.share * route.metrics.at(allocations).value.value();
    EXPECT_NEAR(outcome.figure(allocations).value.value(), weighted, 0.01) << outcome;
    EXPECT_NEAR(outcome.figure(Metric::loaded_allocations_per_request).value.value(), weighted, 2) << outcome;
    EXPECT_GT(outcome.server().request("order")->metrics.at(allocations).value, weighted + 10);
}

TEST_F(Bookshop, TheGateNamesTheRareRouteThatGainedAnAllocation) {
    workspace.write("layerbench-budgets.toml", "[profiles.default.app]\nallocations_per_request = 0\n");
    const Outcome update = workspace.layerbench("gate --update --profile default");
    ASSERT_EQ(update.exit, 0) << update;
    workspace.environment["BOOKSHOP"] = "allocates";
    const Outcome outcome = workspace.layerbench("gate");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    for (const BudgetCheck& check : outcome.result.runs.at(0).checks)
        EXPECT_EQ(check.status == CheckStatus::over, check.request == "report") << check.request << outcome;
}

TEST_F(Bookshop, ARareRouteThatGotDearerIsWorseAndIsNamed) {
    const Outcome outcome = compare("dear=20", "--ignore throughput,latency,p99");
    EXPECT_EQ(outcome.result.verdict, Verdict::worse) << outcome;
    for (const RouteComparison& route : outcome.result.runs.at(0).comparisons.at(0).requests)
        EXPECT_EQ(route.metrics.at(Metric::cpu_ns_per_request).verdict == Verdict::worse,
                  route.name == "report")
            << outcome;
}

TEST_F(Bookshop, RepliesAreComparedForTheSameIds) {
    const Outcome outcome = compare("wrong-book");
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("GET /books/"));
}

TEST_F(Bookshop, AnErrorNamesTheRequest) {
    change("\"/report\"", "\"/reprot\"");
    const Outcome outcome = workspace.layerbench("count");
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("404, not 2xx (\"report\": GET /reprot)"));
}

TEST_F(Bookshop, DoctorAndInitFindThatKeepAliveMustBeAskedFor) {
    change("Connection = \"keep-alive\"", "");
    const Outcome doctor = workspace.layerbench("doctor --profile default");
    EXPECT_THAT(problem(doctor.result, ProblemCode::needs_keep_alive), HasSubstr("keep-alive")) << doctor;

    workspace.must("rm layerbench.toml");
    const Outcome init = workspace.shell("layerbench init --server bookshop --path /books/42");
    EXPECT_EQ(init.exit, 3);
    EXPECT_THAT(init.out + init.err, HasSubstr("[[session]]"));
    EXPECT_THAT(workspace.read("layerbench.toml"), HasSubstr("/books/42"));

    workspace.must(R"(rm layerbench.toml
        layerbench init --server bookshop --path /login --body '{"name": "bo", "password": "bo\"s word"}')");
    EXPECT_THAT(workspace.read("layerbench.toml"), HasSubstr("Connection = \"keep-alive\""));
}

TEST(Mixes, EitherGeneratorSendsChunkedBodiesAndVariablesAndWrkRefusesAChain) {
    const Workspace workspace;
    const std::string mix = R"(variables.size = [10, 2000]
        [[requests]]
        path = "/bytes/{size}"
        [[requests]]
        path = "/orders"
        body = '{"item": {size}}'
        chunked = true
        )";
    const std::string sweep = "sweep --over connections=4 --duration 1s --repeats 1 --generator ";
    workspace.write("layerbench.toml", mix);
    for (const char* generator : {"wrk", "builtin"}) {
        const Outcome outcome = workspace.layerbench(sweep + generator);
        EXPECT_EQ(outcome.exit, 0) << outcome;
    }
    workspace.write("layerbench.toml", mix + "then = [{ path = '/json' }]");
    const Outcome refused = workspace.shell("layerbench " + sweep + "wrk");
    EXPECT_EQ(refused.exit, 2) << refused;
}

}  // namespace
}  // namespace layerbench::testing
