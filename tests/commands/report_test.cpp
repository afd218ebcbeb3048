#include <gmock/gmock.h>

#include "harness/config/journal_file.hpp"
#include "harness/output/gate.hpp"
#include "harness/output/json.hpp"
#include "harness/output/markdown.hpp"
#include "harness/output/text.hpp"
#include "probe/text.hpp"
#include "tests/support/saved_results.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

std::string sample(const std::string& name) {
    return try_read(source_file("tests/data/formats/1/" + name)).value();
}

TEST(Report, ResultsOfTheFirstFormatOpenWholeAndRenderAsTheyShould) {
    for (const std::string command : {"ladder", "compare", "gate", "sweep", "hotspots"}) {
        const std::string json = sample(command + ".json");
        const Result result = result_from_json(json, command);
        EXPECT_EQ(first_loss(json, to_json(result)), "") << command;
        EXPECT_EQ(render_text(result), try_read(source_file("tests/data/rendered/" + command + ".txt")));
    }
}

TEST(Report, AGateEndsWithWhatItsExitCodeSaysAndWithARemedyThatWorks) {
    const auto last_line = [](CheckStatus status, bool strict) {
        const BudgetCheck check{.metric = Metric::cpu_ns_per_request, .status = status};
        const Result result{.command = "gate", .strict = strict, .runs = {{.checks = {check}}}};
        return gate_conclusion(result_from_json(to_json(result), ""));
    };
    EXPECT_EQ(last_line(CheckStatus::inconclusive, false),
              "The gate passes: 0 of 1 budget met, 1 inconclusive.");
    EXPECT_EQ(last_line(CheckStatus::inconclusive, true),
              "The gate fails under --strict: 1 of 1 budget inconclusive.");
    EXPECT_THAT(last_line(CheckStatus::within, true), HasSubstr("The gate passes"));
    EXPECT_THAT(last_line(CheckStatus::over, false), HasSubstr("edit the budgets file"));
}

TEST(Report, ALaddersLopsidedIntervalIsShownAsARange) {
    Result result = result_from_json(sample("ladder.json"), "");
    for (Comparison& comparison : result.runs.at(0).comparisons)
        comparison.metrics.at(Metric::cpu_ns_per_request).paired.value().interval = Interval{0.45, 2.41};
    EXPECT_THAT(render_text(result), HasSubstr("µs  0.45 to 2.41"));
    for (Comparison& comparison : result.runs.at(0).comparisons)
        comparison.metrics.at(Metric::cpu_ns_per_request).paired.value().interval = Interval{0.3, 0.9};
    EXPECT_THAT(render_text(result), HasSubstr("between 0.30 and 0.90 times"));
}

TEST(Report, AResultAsWindowsSavesItReadsTheSame) {
    const Workspace workspace;
    workspace.write("r.json", "\xEF\xBB\xBF" + replace_all(sample("gate.json"), "\n", "\r\n"));
    EXPECT_EQ(workspace.shell("layerbench report r.json").out,
              render_text(result_from_json(sample("gate.json"), "")));
}

TEST(Report, WhatIsNoResultIsNamed) {
    const auto refusal = [](const std::string& text) {
        return refusal_of([&] { result_from_json(text, "r.json"); });
    };
    const std::string json = sample("gate.json");
    EXPECT_THAT(refusal(json.substr(0, json.size() / 2)),
                HasSubstr("r.json is not a layerbench result: its JSON is broken"));
    EXPECT_THAT(refusal(std::string(100'000, '[')), HasSubstr("too deep"));
    EXPECT_THAT(refusal("{}"), HasSubstr("no \"format\""));
    EXPECT_THAT(refusal(replace_all(json, "\"format\": 1", "\"format\": 2")), HasSubstr("Upgrade"));
    EXPECT_THAT(refusal(replace_all(json, "\"connections\": 64", "\"connections\": -1")),
                HasSubstr(".runs[].conditions.connections"));
}

TEST(Report, HostileTextStaysText) {
    const std::string hostile = "a|b <img> [x](y)\n```\n\x1b[2J\xff";
    const Result result{.command = "gate",
                        .valid = false,
                        .problems = {{ProblemCode::server_exited, hostile, "app", "failed", hostile}},
                        .runs = {{.profile = hostile, .checks = {{.layer = hostile}}}}};
    const std::string markdown = render_markdown(result);
    EXPECT_THAT(markdown, HasSubstr(R"(| a\|b \<img\> \[x\](y) \`\`\` )"));
    EXPECT_THAT(markdown, HasSubstr("````text\n"));
    EXPECT_THAT(markdown + render_text(result) + render_failure(result), Not(HasSubstr("\x1b")));
    EXPECT_EQ(result_from_json(to_json(result), "").problems.at(0).output, probe::valid_utf8(hostile));
}

TEST(Journal, OneOfTheFirstFormatOpensAndGrowsWithoutLosingAByte) {
    const Workspace workspace;
    const std::string edited = sample("journal.toml") + "ticket = 12 # my own key";
    workspace.write("journal.toml", edited);
    append_to_journal(workspace.path() / "journal.toml", {.note = "two\nlines", .verdict = "same"});
    EXPECT_TRUE(workspace.read("journal.toml").starts_with(edited));
    const auto experiments = read_journal(workspace.path() / "journal.toml");
    EXPECT_EQ(experiments.at(0).verdict, "worse");
    EXPECT_THAT(experiments.at(0).decision, HasSubstr("Revert"));
    EXPECT_EQ(experiments.at(1).note, "two\nlines");
}

}  // namespace
}  // namespace layerbench::testing
