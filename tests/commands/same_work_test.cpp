// Heads that look cheaper by doing less or doing it wrong, and healthy ones that must not be taken for them.

#include <gmock/gmock.h>

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

class SameWork : public ::testing::Test {
protected:
    [[nodiscard]] Outcome compare(const std::string& base, const std::string& head,
                                  const std::string& options = "--checks timing --max-time 60s") const {
        return workspace.layerbench("compare --no-why --connections 4 " + options +
                                    server_option(specimen("catalogue " + base), "--base") +
                                    server_option(specimen("catalogue " + head), "--head"));
    }

    void read_and_sell_items(int items) const {
        workspace.write("layerbench.toml", "variables.id = { range = [1, " + std::to_string(items) + R"(] }
[[requests]]
name = "read"
path = "/items/{id}"
[[requests]]
name = "sell"
method = "POST"
path = "/items/{id}"
)");
    }

    static std::string refusal(const Outcome& outcome) {
        EXPECT_EQ(outcome.exit, 3) << outcome;
        return problem(outcome.result, ProblemCode::replies_differ);
    }

    Workspace workspace;
};

TEST_F(SameWork, AWrongValueIsNamedThroughCompression) {
    EXPECT_THAT(refusal(compare("gzip=5", "gzip=5 price=450")), HasSubstr("/price"));
}

TEST_F(SameWork, DroppingCompressionShowsInTheBytesOfAReply) {
    const Outcome outcome = compare("gzip=9 about=3000", "about=3000");
    EXPECT_EQ(outcome.exit, 1) << outcome;
    EXPECT_EQ(outcome.contrast(Metric::bytes_per_reply).verdict, Verdict::worse) << outcome;
    EXPECT_NEAR(outcome.figure(Metric::bytes_per_reply, "head").value.value(), 3110, 60);
    EXPECT_THAT(outcome.out, HasSubstr("worse (margin 256 bytes)"));
}

TEST_F(SameWork, ExpectationsAndCapturesReadTheContent) {
    workspace.write("layerbench.toml", R"([[requests]]
path = "/items/7"
expect.body_contains = '"price":120'
capture.price = { json = "/price" }
then = [{ path = "/items/{price}", expect.body_contains = '"id":120' }]
)");
    const Outcome outcome = compare("gzip=1", "gzip=2", "--checks timing --max-time 1s");
    EXPECT_TRUE(outcome.result.valid) << outcome;
}

TEST_F(SameWork, ACacheThatConfusesIdsIsRefusedHoweverLateItBegins) {
    read_and_sell_items(100'000);
    EXPECT_THAT(refusal(compare("", "cache-slots=40")), HasSubstr("/id has"));
    // No connection of the rehearsal carries this many.
    EXPECT_THAT(
        refusal(compare("", "cache-slots=40 cache-after=30 cache-delay-ms=1500", "--checks ageing --age 4s")),
        ::testing::ContainsRegex("Under load.*/items/[0-9]+, its body's /id has"));
}

TEST_F(SameWork, ValuesThatArePickedAtRandomAreNoDifferenceHoweverManyThereAre) {
    read_and_sell_items(100'000);
    const Outcome outcome = compare("coins=200", "coins=200", "--checks counts");
    EXPECT_TRUE(outcome.result.valid) << outcome;
}

TEST_F(SameWork, AnIdThatIsMadeOnlyOnceIsRefused) {
    EXPECT_THAT(refusal(compare("", "one-trace", "--checks timing --max-time 4s")),
                HasSubstr("/trace repeats a value"));
}

TEST_F(SameWork, AnETagThatNoLongerFollowsTheContentIsRefused) {
    EXPECT_THAT(refusal(compare("etag-of=body", "etag-of=id")), HasSubstr("its ETag stays the same"));
}

TEST_F(SameWork, AHeadThatNoLongerFlushesToDiskIsRefused) {
    EXPECT_THAT(refusal(compare("flushes", "", "--checks counts")), HasSubstr("base flushes to disk"));
    EXPECT_TRUE(compare("", "flushes", "--checks counts").result.valid);
}

/// Head is ten times as cheap. Each side refuses a request that lacks the text which it needs.
class Strangers : public SameWork {
protected:
    [[nodiscard]] Outcome needing(const std::string& base, const std::string& head) const {
        workspace.write("layerbench.toml", R"([[session]]
path = "/login"
method = "POST"
[request]
path = "/items/7"
headers = { Authorization = "Bearer open-sesame" }
)");
        return compare("work-us=2000 needs=" + shell_quote(base), "work-us=200 needs=" + shell_quote(head),
                       "--checks timing --max-time 200s --ignore throughput,latency,p99");
    }
};

TEST_F(Strangers, AHeadThatTakesAForgedTokenIsRefused) {
    EXPECT_THAT(refusal(needing("sesame\r", "sesame")),
                HasSubstr("no longer refuses GET /items/7 with a forged token: it gets status 200, and 403"));
}

TEST_F(Strangers, AHeadThatNeedsNoLoginIsRefused) {
    EXPECT_THAT(refusal(needing("user=ann", "")), HasSubstr("without a login"));
}

TEST_F(Strangers, AHeadThatStillTurnsThemAwayIsBetter) {
    const Outcome outcome = needing("user=ann", "user=ann");
    EXPECT_EQ(outcome.result.verdict, Verdict::better) << outcome;
}

TEST_F(SameWork, LostWritesAreRefusedAndKeptOnesAreNot) {
    read_and_sell_items(20);
    EXPECT_THAT(refusal(compare("shows-sold", "shows-sold loses-writes")), HasSubstr("/sold"));
    const Outcome healthy =
        compare("shows-sold gzip=1", "shows-sold gzip=9", "--checks timing --max-time 4s");
    EXPECT_TRUE(healthy.result.valid) << healthy;
}

TEST_F(SameWork, WorkThatIsPutOffUntilTheShutdownIsNotSaved) {
    const Outcome outcome = compare(
        "work-us=300", "work-us=300 puts-off",
        "--age 2s --max-time 10s --ignore memory,connections,ageing,stalls,clients,scaling,counts,p99");
    EXPECT_EQ(outcome.result.verdict, Verdict::inconclusive) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("put work off"));
    EXPECT_GT(outcome.contrast(Metric::lifetime_cpu_ns_per_request).ratio().value(), 0.6);
}

TEST_F(SameWork, SidesThatShareStateTakeTurns) {
    const Outcome outcome = compare("schema=db index", "schema=db no-index");
    EXPECT_EQ(outcome.result.verdict, Verdict::worse) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::shared_state), HasSubstr("by turns"));
}

TEST_F(SameWork, AHeadThatLeavesBaseDearForGoodGetsNoVerdict) {
    workspace.write("db", "indexed");
    const Outcome outcome = compare("schema=db", "schema=db no-index");
    EXPECT_EQ(outcome.exit, 3) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("Ever since head first ran"));
}

TEST_F(SameWork, EachSideGetsItsOwnDependencyUnlessThatIsShared) {
    const std::string dependency =
        "[dependencies.db]\ncommand = '''echo >>starts; " + specimen("ailing port={port}") + "'''\n";
    workspace.write("layerbench.toml", dependency);
    const Outcome outcome = compare("schema={db.dir}/schema index", "schema={db.dir}/schema no-index");
    EXPECT_EQ(outcome.result.verdict, Verdict::worse) << outcome;
    EXPECT_FALSE(outcome.result.runs.at(0).plan.value().alone);

    const std::string proxy = "[dependencies.proxy]\nshared = true\ncommand = '''" +
                              specimen("ailing port={port} to={db.port}") + "'''";
    for (const std::string& sharing : {std::string{"shared = true"}, proxy}) {
        workspace.write("starts", "");
        workspace.write("layerbench.toml", dependency + sharing);
        EXPECT_EQ(compare("", "price=1").exit, 3);
        EXPECT_EQ(workspace.read("starts"), "\n");
    }
}

TEST_F(SameWork, EachRevisionStartsItsDependencyInItsOwnWay) {
    for (const std::string revision : {"old", "new"}) {
        workspace.write("layerbench.toml", "server.build = 'true'\n[dependencies.db]\ncommand = '''echo " +
                                               revision + " >>../starts; " + specimen("ailing port={port}") +
                                               "'''");
        workspace.must("git init -q; git add .; git commit -qm " + revision);
    }
    const Outcome outcome =
        workspace.layerbench("compare --no-why --checks timing --max-time 1s --git HEAD~1..HEAD" +
                             server_option(specimen("catalogue")));
    EXPECT_THAT(workspace.read("../starts"), ::testing::StartsWith("old\nnew\n")) << outcome;
}

TEST_F(SameWork, EveryProcessFindsItsCheckoutAsItWasBuilt) {
    // This server's price is 0 if it finds the log of an earlier process, which the expectation refuses.
    workspace.write("layerbench.toml", R"(expect.body_contains = '"price":120')");
    workspace.must("git init -q; git add .; git commit -qm first");
    for (int run = 0; run < 2; ++run) {
        const Outcome outcome =
            workspace.layerbench("compare --no-why --checks timing --max-time 1s --git HEAD.. --build true" +
                                 server_option(specimen("catalogue log=visits.log")));
        EXPECT_TRUE(outcome.result.valid) << outcome;
    }
}

}  // namespace
}  // namespace layerbench::testing
