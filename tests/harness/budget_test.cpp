#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/gate/budget_checks.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"
#include "harness/config/budget_file.hpp"
#include "harness/config/toml_table.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

Figure steady(double value) {
    return {.value = value, .min = value, .max = value, .steady = true};
}

CheckStatus status(const std::string& budget, double value, double beast = 100) {
    return check_count(parse_budget(budget), allocations, steady(value), steady(beast)).status;
}

TEST(Budget, IsAbsoluteOrAStepOverBeast) {
    const std::vector<std::pair<std::string, double>> limits{{"9", 9},
                                                             {"0", 0},
                                                             {"beast", 100},
                                                             {"Beast+2", 102},
                                                             {"beast - 4", 96},
                                                             {"beast + 8%", 108},
                                                             {"1.10 x beast", 110},
                                                             {"9.2 +- 0.3", 9.5}};
    for (const auto& [budget, limit] : limits) {
        EXPECT_EQ(status(budget, limit), CheckStatus::within) << budget;
        EXPECT_EQ(status(budget, limit + 0.01), CheckStatus::over) << budget;
    }
    EXPECT_EQ(status("9", 8), CheckStatus::improved);
    EXPECT_EQ(status("beast + 8%", 1, 0), CheckStatus::over);
    EXPECT_EQ(check_count(parse_budget("9"), allocations, Figure::missing("why"), {}).status,
              CheckStatus::unmeasured);
    EXPECT_EQ(check_count(parse_budget("beast"), allocations, steady(0), Figure::missing("why")).reason,
              "for beast, why");
}

TEST(Budget, ACostTooSmallToMeasureMeetsOnlyABudgetAboveItsBound) {
    const auto against = [](double amount) {
        return check_count({.amount = amount}, Metric::cpu_ns_per_connection,
                           {.unavailable = "lost", .at_most = 130e3}, {})
            .status;
    };
    EXPECT_EQ(against(200e3), CheckStatus::within);
    EXPECT_EQ(against(30e3), CheckStatus::inconclusive);
}

TEST(Budget, ACeilingTooSmallToMeasureStillShowsAClearOverrun) {
    const Figure lost{.unavailable = "lost", .at_most = 60e3};
    const auto checked = [](const Figure& figure, const Figure& ceiling) {
        return check_count({.form = BudgetForm::step, .amount = 20e3}, Metric::cpu_ns_per_connection, figure,
                           ceiling);
    };
    EXPECT_EQ(checked({.value = 15e3}, lost).status, CheckStatus::within);
    EXPECT_EQ(checked({.value = 70e3}, lost).status, CheckStatus::inconclusive);
    EXPECT_EQ(checked({.value = 2e6}, lost).status, CheckStatus::over);
    EXPECT_EQ(checked(lost, Figure::missing("why")).status, CheckStatus::unmeasured);
    EXPECT_EQ(checked(lost, Figure::missing("why")).reason, "for beast, why");
    EXPECT_EQ(checked({.value = 70e3}, lost).reason, "for beast, lost");
    EXPECT_EQ(checked(lost, lost).status, CheckStatus::inconclusive);
}

TEST(Budget, ALargeUnsteadyCountStillCatchesOneMore) {
    const Figure figure{.value = 150, .min = 149.99, .max = 150.01, .steady = false};
    EXPECT_EQ(status(fitting_budget(BudgetForm::absolute, allocations, figure, 0).text(), 151),
              CheckStatus::over);
}

Figure unsteady(double value, double spread) {
    return {.value = value, .min = value - spread / 2, .max = value + spread / 2, .steady = false};
}

/// A gate's run of a subject whose syscalls are made of these parts.
layerbench::Run run_with(const Parts& parts) {
    ServerResult server{{.name = "app"}};
    Figure& total = server.metrics[syscalls] = steady(0);
    for (const auto& [name, part] : parts) {
        total = {*total.value + *part.value,
                 *total.min + *part.min,
                 *total.max + *part.max,
                 {},
                 *total.steady && *part.steady};
    }
    server.parts[syscalls] = parts;
    return {.servers = {server}};
}

TEST(Budget, ANoisyPartHidesNoNewOneAndASwapIsHarmless) {
    Rule rule{.budgets = {{"app", {{{syscalls, {}}}}}}};
    refit_budgets(run_with({{"futex", unsteady(4, 1)}, {"write", steady(2)}}), rule.budgets);
    std::vector<Problem> problems;
    const auto check = [&](const Parts& parts) {
        return check_budgets(run_with(parts), rule, problems).at(0);
    };
    EXPECT_EQ(check({{"futex", unsteady(6, 1)}, {"write", steady(2)}}).status, CheckStatus::within);
    EXPECT_THAT(problems.at(0).message,
                HasSubstr("with 3 more in each request. The cause: futex goes by how"));
    EXPECT_EQ(check({{"futex", unsteady(4, 1)}, {"writev", steady(2)}}).status, CheckStatus::within);
    const Parts one_more{{"futex", unsteady(2, 1)}, {"write", steady(2)}, {"stat", steady(1)}};
    EXPECT_EQ(check(one_more).grown.at(0).name, "stat");
    rule.budgets["app"].metrics[syscalls].amount += 1;  // By hand.
    EXPECT_EQ(check(one_more).status, CheckStatus::within);
}

TEST(Budget, AnUpdateKeepsWhatStillFitsAndTightensWhatIsFarTooLoose) {
    const auto updated = [](const std::string& text, const Parts& parts) {
        auto budgets = parse_budgets(text, "b.toml");
        refit_budgets(run_with(parts), budgets.at(0).layers);
        return with_budgets(text, "b.toml", budgets);
    };
    const std::string first = updated("[profiles.a.app]\nsyscalls_per_request = '27.54 ± 3.57'\n",
                                      {{"pwrite64", unsteady(27.53, 0)}});
    EXPECT_THAT(first, HasSubstr("= \"27.53 ± 0.28\""));
    EXPECT_EQ(updated(first, {{"pwrite64", unsteady(27.56, 0.02)}, {"fsync", unsteady(0.002, 0)}}), first);
}

TEST(Budget, WorkThatMayBeATimersIsNeitherOverNorImproved) {
    const auto status_of = [](double least, double value) {
        return check_count(parse_budget("3"), allocations, {value, value, value, {}, false, {}, {}, least, 9},
                           {})
            .status;
    };
    EXPECT_EQ(status_of(0, 1), CheckStatus::within);
    EXPECT_EQ(status_of(3, 5), CheckStatus::inconclusive);
    EXPECT_EQ(status_of(4, 5), CheckStatus::over);
}

TEST(Budget, ARatioOfInstructionsHoldsOnAnotherCpuButNotWithAnotherCompiler) {
    const Metric metric = Metric::instructions_per_request;
    layerbench::Run run{.servers = {{{.name = "beast"}, {{metric, steady(100)}}},
                                    {{.name = "app"}, {{metric, steady(200)}}}}};
    Rule rule{.budgets = {{"app", {{{metric, parse_budget("beast + 8%")}}}}},
              .cpu_change = "cpu was another"};
    std::vector<Problem> problems;
    EXPECT_EQ(check_budgets(run, rule, problems).at(0).status, CheckStatus::over);
    rule.toolchain_change = "compiler was another";
    EXPECT_EQ(check_budgets(run, rule, problems).at(0).reason, "not comparable");
    run.servers[1].metrics[metric] = Figure::missing("valgrind cannot read it");
    EXPECT_EQ(check_budgets(run, rule, problems).at(0).status, CheckStatus::inconclusive);
}

TEST(Budget, ATimingIsOverOnlyWhenItsWholeIntervalIs) {
    const auto timing = [](double low, double high) {
        layerbench::Run run;
        run.comparisons.push_back(
            {{"beast", "app"},
             {{Metric::cpu_ns_per_request, {Ratio{(low + high) / 2, Interval{low, high}}, 10}}}});
        return check_timing(parse_budget("1.10 * beast"), Metric::cpu_ns_per_request, run, "app").status;
    };
    EXPECT_EQ(timing(1.11, 1.2), CheckStatus::over);
    EXPECT_EQ(timing(1.09, 1.2), CheckStatus::inconclusive);
    EXPECT_EQ(timing(1.0, 1.09), CheckStatus::within);
}

RC_GTEST_PROP(Budget, OneFittedToAFigureIsMetByItOnceWrittenAndRead,
              (std::uint16_t count, std::uint8_t spread, std::uint8_t beast)) {
    const double value = count / 300.0;
    const Figure figure{.value = value, .min = value, .max = value + spread / 300.0, .steady = spread == 0};
    const auto form = *rc::gen::element(BudgetForm::absolute, BudgetForm::step, BudgetForm::factor);
    const Budget budget = parse_budget(fitting_budget(form, allocations, figure, beast).text());
    const BudgetCheck check = check_count(budget, allocations, figure, steady(beast));
    RC_ASSERT(check.status == CheckStatus::within);
    RC_ASSERT(*check.limit >= *figure.max - 1e-9);
    if (spread == 0) RC_ASSERT(*check.limit < value + 1);
}

TEST(BudgetFile, ErrorsNameTheLineAndWhatIsAllowed) {
    const auto refusal = [](const std::string& text) {
        return refusal_of([&] { parse_budgets(text, "b.toml"); });
    };
    EXPECT_THAT(refusal("[profiles.a.app]\nallocations = 9"),
                HasSubstr("b.toml:2: profiles.a.app.allocations is not a known key"));
    EXPECT_THAT(refusal("[profiles.a.app]\nsyscalls_per_request = '9,5'"), HasSubstr("must be like 9"));
    EXPECT_THAT(refusal("[profiles.a.app]\ncpu_ns_per_request = 9000"), HasSubstr("must be a ratio"));
    EXPECT_THAT(refusal("[profiles.a.beast]\nsyscalls_per_request = 'beast + 1'"), HasSubstr("cannot fail"));
}

TEST(BudgetFile, AnUpdateChangesValuesAndNothingElseInAnyLayout) {
    const LayerBudgets layer{
        {{allocations, {.amount = 12}}, {Metric::syscalls_per_request, {BudgetForm::step}}}};
    const std::vector<std::pair<std::string, std::string>> layouts{
        {"# é\n[profiles.a.app] # why\ncpu_ns_per_request = '1.1 * beast'\nallocations_per_request = 9  # "
         "é\n\n# end\n",
         "# é\n[profiles.a.app] # why\ncpu_ns_per_request = '1.1 * beast'\nallocations_per_request = 12  # "
         "é\nsyscalls_per_request = \"beast + 0\"\n\n# end\n"},
        {"[profiles.a]\r\napp.allocations_per_request = 9",
         "[profiles.a]\r\napp.allocations_per_request = 12\r\napp.syscalls_per_request = \"beast + 0\"\r\n"},
        {"[profiles.a]\napp = { allocations_per_request = 9 }\n",
         "[profiles.a]\napp = { syscalls_per_request = \"beast + 0\", allocations_per_request = 12 }\n"}};
    for (const auto& [before, after] : layouts)
        EXPECT_EQ(with_budgets(before, "b.toml", {{.name = "a", .layers = {{"app", layer}}}}), after);
}

TEST(BudgetFile, SitesAndOddNamesSurviveRewriting) {
    ProfileBudgets profile{.name = "my \"profile\"", .workload = {{"path", "/é\\"}}};
    profile.layers["app"].parts[allocations] = {{"a.cpp f via \"\"\"\\", {.amount = 2}},
                                                {"b.cpp g", {.amount = 0.1, .tolerance = 0.05}}};
    const std::string once = with_budgets("", "b.toml", {profile});
    EXPECT_EQ(with_budgets(once, "b.toml", {profile}), once);
    EXPECT_EQ(with_budgets("", "b.toml", parse_budgets(once, "b.toml")), once);
    EXPECT_THAT(once, HasSubstr("0.1 ± 0.05 b.cpp g"));
}

TEST(BudgetFile, AnUpdateTurnsAListOfSitesIntoTheirBudgets) {
    const std::string text =
        "[profiles.a.app]\nallocations_per_request = 2\nsites = '1 sites.cpp f' # kept\n";
    auto budgets = parse_budgets(text, "b.toml");
    EXPECT_TRUE(budgets.at(0).layers["app"].parts.empty());
    budgets[0].layers["app"].parts[allocations];
    EXPECT_EQ(with_budgets(text, "b.toml", budgets),
              "[profiles.a.app]\nallocations_per_request = 2\nallocations_by_site = \"\" # kept\n");
}

TEST(BudgetFile, TheFirstFormatStillLoads) {
    const fs::path file = source_file("tests/data/formats/1/budgets.toml");
    const ProfileBudgets profile = parse_budgets(read_text_input(file, 1), file).at(0);
    EXPECT_EQ(profile.layers.at("app").metrics.at(Metric::instructions_per_request).text(),
              "beast + 8% ± 150");
    EXPECT_EQ(profile.layers.at("app").sites.value().size(), 2);
    const Conditions conditions{.method = "POST",
                                .path = "/orders",
                                .headers = {{"Content-Type", "application/json"}},
                                .body_bytes = 11,
                                .body_hash = fingerprint("{\"item\": 7}"),
                                .connections = 64,
                                .pipeline = 1,
                                .threads = 1};
    EXPECT_EQ(first_difference(profile.workload, workload_facts(conditions)), std::nullopt);
}

TEST(Sites, TemplateNoiseIsFoldedAway) {
    EXPECT_EQ(
        short_name("void std::vector<int, std::allocator<int> >::_M_realloc_insert<int const&>(int const&)"),
        "std::vector::_M_realloc_insert");
    EXPECT_EQ(short_name("shop::(anonymous namespace)::Cart::total(int) const"), "shop::Cart::total");
    EXPECT_EQ(short_name("operator new(unsigned long)"), "operator new");
    EXPECT_EQ(short_name("std::ostream& log::operator<< <int>(std::ostream&, int)"), "log::operator<<");
    EXPECT_EQ(short_name("auto run()::{lambda(int)#1}::operator()(int) const"),
              "run::{lambda#1}::operator()");
}

TEST(Sites, ALambdaThatWasInlinedIntoAThreadIsTheUsers) {
    const Frame lambda{"/shop/shop", 1, "std::thread::_State_impl::_M_run", "/shop/shop.cpp", 20};
    EXPECT_EQ(site_of({&lambda}, "/shop").location, "shop.cpp:20");
}

TEST(Sites, LinesThatOnlyMovedAreNoChange) {
    const std::vector<Site> base{
        {"a.cpp:10", "f", "", 1, 8}, {"a.cpp:20", "g", "", 2, 16}, {"a.cpp:30", "gone", "", 1, 8}};
    const std::vector<Site> head{
        {"a.cpp:9", "f", "", 1, 64}, {"a.cpp:11", "f", "", 1, 8}, {"a.cpp:21", "g", "", 2, 16}};
    const auto changed = changed_sites(base, head);
    ASSERT_EQ(changed.size(), 2);
    EXPECT_EQ(changed[0].location, "a.cpp:9");
    EXPECT_EQ(changed[1].allocations_per_request, -1);
}

}  // namespace
}  // namespace layerbench::testing
