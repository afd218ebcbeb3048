// This program is the harness's own libraries, with the two rows of rows.txt added to the table of metrics.
// The samples below stand for the code that measures them.

#include <gmock/gmock.h>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"
#include "harness/config/budget_file.hpp"
#include "harness/config/values.hpp"
#include "harness/output/exports.hpp"
#include "harness/output/html.hpp"
#include "harness/output/json.hpp"
#include "harness/output/text.hpp"
#include "tests/support/made_up.hpp"

namespace layerbench {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

Metric events() {
    return Metric::find("events_per_second").value();
}

ServerSamples server_with(const std::string& name, double faults_per_request) {
    const Window window{1, {{"page_faults_per_request", 100 * faults_per_request}}};
    return {.name = name, .counts = {{Counter::syscalls, {100, {window, window, window}}}}};
}

/// Equal in CPU. Head has one more page fault, and `ratio` times the events.
RunSamples two_sides(const std::string& base, const std::string& head, double ratio) {
    testing::MadeUpRun run{{{base, {{events(), 0.05}}}, {head, {{events(), 0.05 * ratio}}}}};
    run.noise = {0, 0};
    RunSamples samples = run.as_usual().samples;
    samples.profile = "default";
    samples.conditions = {.load_threads = 1, .repeats = 1, .server_cpus = {1}, .load_cpus = {0}};
    samples.servers[0].counts = server_with(base, 2).counts;
    samples.servers[1].counts = server_with(head, 3).counts;
    return samples;
}

/// As it reads once it has been saved and opened.
Result result_of(const std::string& command, const RunSamples& samples, const Rule& rule) {
    Result result{.command = command};
    add_analysis(result, analyse(samples, rule));
    return result_from_json(to_json(result), "");
}

TEST(AddedMetrics, VoteInTheirOwnDirection) {
    const auto compared = [](double ratio) {
        return analyse(two_sides("base", "head", ratio), {.question = Question::verdict})
            .run.comparisons.at(0);
    };
    EXPECT_EQ(compared(2).verdict, Verdict::better);
    EXPECT_EQ(compared(0.5).verdict, Verdict::worse);
    EXPECT_EQ(compared(0.5).decided_by, events());
    EXPECT_EQ(compared(1.05).decided_by, Metric::find("page_faults_per_request"));
    EXPECT_EQ(parse_voting_metric("events_per_second"), events());
}

TEST(AddedMetrics, AppearInTextAndHtml) {
    const Result compared =
        result_of("compare", two_sides("base", "head", 2), {.question = Question::verdict});
    EXPECT_THAT(render_text(compared), AllOf(ContainsRegex("page faults +2 +3 +\\+1 +worse"),
                                             ContainsRegex("events/s +500 +1,000 +\\+100%")));
    EXPECT_THAT(render_html(compared), AllOf(HasSubstr("<th>page faults</th>"),
                                             HasSubstr("<th>events/s</th>"), HasSubstr("events/s: better")));

    RunSamples samples = two_sides("beast", "app", 2);
    EXPECT_THAT(render_text(result_of("ladder", samples, {.question = Question::layers})),
                AllOf(ContainsRegex("page faults +events/s\n"), ContainsRegex("\napp [^\n]* 3 +1,000\n")));

    samples.servers = {server_with("app", 3)};
    samples.comparisons.clear();
    samples.plan.reset();
    EXPECT_THAT(render_text(result_of("count", samples, {})), ContainsRegex("page faults +3\n"));
    samples.servers[0].turns = {{.requests = 10, .wall_ns = 1e9, .readings = {{events(), 750}}}};
    EXPECT_THAT(render_text(result_of("sweep", samples, {})),
                ContainsRegex("page faults +events/s\n[^\n]* 3 +750\n"));
}

TEST(AddedMetrics, AreExportedWithTheirUnitAndDirection) {
    const Result result = result_of("compare", two_sides("base", "head", 2), {.question = Question::verdict});
    EXPECT_THAT(render_csv(result), AllOf(HasSubstr("head,page_faults_per_request,3,count,"),
                                          HasSubstr("base,events_per_second,500,1/s,")));
    EXPECT_THAT(render_bencher(result),
                AllOf(HasSubstr("page_faults_per_request"), HasSubstr("events_per_second")));
    EXPECT_THAT(render_action_benchmark(result, Better::smaller),
                AllOf(HasSubstr("page_faults_per_request"), ::testing::Not(HasSubstr("events_per_second"))));
    EXPECT_THAT(render_action_benchmark(result, Better::bigger), HasSubstr("events_per_second"));
}

TEST(AddedMetrics, CanHaveABudget) {
    const std::string file = "[profiles.default.app]\npage_faults_per_request = 'beast'\n";
    std::vector<ProfileBudgets> budgets = parse_budgets(file, "b.toml");
    const Result result = result_of("gate", two_sides("beast", "app", 1),
                                    {.question = Question::budgets, .budgets = budgets.at(0).layers});
    EXPECT_THAT(render_text(result), HasSubstr("app is over budget in page_faults_per_request: measured 3"));
    refit_budgets(result.runs.at(0), budgets[0].layers);
    EXPECT_THAT(with_budgets(file, "b.toml", budgets), HasSubstr("page_faults_per_request = \"beast + 1\""));
}

}  // namespace
}  // namespace layerbench
