#include "harness/analysis/budget_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/checks.hpp"
#include "harness/analysis/sites.hpp"
#include "harness/analysis/verdict.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

constexpr double rounding = 1e-9;

double round_up(double value, double step) {
    return std::ceil(value / step - rounding) * step + 0.0;
}

Figure figure_of(const Run& run, const std::string& name, Metric metric) {
    const ServerResult* server = run.server(name);
    return server != nullptr && server->metrics.contains(metric) ? server->metrics.at(metric)
                                                                 : Figure::missing("nothing counted it");
}

Figure ceiling_for(const Run& run, Metric metric, const Budget& budget) {
    return budget.needs_ceiling() ? figure_of(run, ceiling_name(), metric) : Figure{.value = 0};
}

/// The sites that allocate more than when the budgets were written; all, if that is not known.
std::vector<Site> suspects(const std::vector<Site>& sites, const LayerBudgets& layer) {
    if (!layer.sites) return sites;
    auto growth = allocations_by_identity(sites);
    for (const auto& [identity, count] : *layer.sites) growth[identity] -= count;
    std::vector<Site> grown = sites;
    std::erase_if(grown, [&](const Site& site) { return growth.at(identity_of(site)) < 1e-3; });
    return grown.empty() ? sites : grown;
}

void set_aside_as_not_comparable(Check& check, const std::string& change, std::vector<Problem>& problems) {
    check.status = CheckStatus::inconclusive;
    check.reason = "not comparable";
    problems.push_back(
        {.code = ProblemCode::not_comparable,
         .server = check.layer,
         .message = fmt::format("Its budget for {} is not comparable: {}. Run --update here, or "
                                "write the budget as a step, such as \"{} + 8%\".",
                                check.metric->label, change, ceiling_name())});
}

std::string why_unsettled(const PairedRatio& ratio, double limit) {
    if (!ratio.interval || ratio.interval->high > limit)
        return "the interval straddles the budget; a longer --max-time would narrow it";
    if (ratio.readings && ratio.readings->sustained.value > limit * (1 + default_margin)) {
        return fmt::format(
            "it is within the budget in volleys, but {:+.1f}% under sustained load; a longer --max-time "
            "would tell whether that is chance",
            (ratio.readings->sustained.value - 1) * 100);
    }
    return fmt::format(
        "its untrimmed totals, at {:+.1f}%, do not rule out a rare, large cost; a longer --max-time would "
        "narrow them",
        (ratio.untrimmed.value().value - 1) * 100);
}

}  // namespace

Budget fitting_budget(BudgetForm form, Metric metric, const Figure& figure, double ceiling) {
    const Counting& counting = metric->counting;
    const double value = *figure.value;
    Budget budget{form == BudgetForm::factor && ceiling <= 0 ? BudgetForm::step : form};
    const double margin = metric.is_check() ? least_change(metric, value) : 0;
    // A check's figure moves a little from run to run, so it is written no more finely than it is meant.
    const double step =
        metric.is_check() ? std::pow(10, std::floor(std::log10(margin / 2))) : counting.budget_step;
    budget.amount =
        budget.form == BudgetForm::factor
            ? round_up(value / ceiling, 0.001)
            : round_up(budget.form == BudgetForm::step ? value - ceiling : std::max(value, 0.0), step);
    if (metric.is_check()) {
        budget.tolerance = round_up(margin, step);
        return budget;
    }
    // Three windows show only part of the spread, and under load they can agree by luck.
    if (figure.steady == false || counting.varies_between_runs) {
        // The margin of safety stays under one, so that it alone never hides an extra allocation.
        budget.tolerance = std::max(3 * (*figure.max - *figure.min), std::clamp(0.01 * value, 0.05, 0.5));
    }
    budget.tolerance =
        round_up(std::max(budget.tolerance, counting.budget_room * value), counting.budget_step);
    return budget;
}

void refit_budgets(const Run& run, std::map<std::string, LayerBudgets>& budgets) {
    for (auto& [name, layer] : budgets) {
        for (auto& [metric, budget] : layer.metrics) {
            const Figure figure = figure_of(run, name, metric);
            const Figure ceiling = ceiling_for(run, metric, budget);
            if (!metric.has_fitted_budget() || !figure.value || !ceiling.value) continue;
            const bool still_fits =
                metric.is_check() && budget.tolerance > 0 &&
                std::abs(*figure.value - budget.target(*ceiling.value)) <= budget.tolerance / 2;
            if (!still_fits) budget = fitting_budget(budget.form, metric, figure, *ceiling.value);
        }
    }
}

bool is_steady_enough_for_a_budget(Metric metric, const Figure& figure) {
    return figure.value && *figure.max - *figure.min <= least_change(metric, *figure.value) / 2;
}

bool is_bound_to_toolchain(Metric metric, const Budget& budget) {
    return metric->counting.depends_on_toolchain && !budget.needs_ceiling();
}

Check check_count(const Budget& budget, Metric metric, const Figure& figure, const Figure& ceiling) {
    Check check{.metric = metric, .budget = budget.text(), .value = figure.value};
    if (!figure.value || (budget.needs_ceiling() && !ceiling.value)) {
        check.reason = figure.value ? ceiling.unavailable : figure.unavailable;
        return check;
    }
    const double of_ceiling = ceiling.value.value_or(0);
    const double target = budget.target(of_ceiling);
    check.limit = target + budget.tolerance;
    const Budget tightest = fitting_budget(budget.form, metric, figure, of_ceiling);
    const bool has_slack =
        metric.has_fitted_budget() && tightest.target(of_ceiling) + tightest.tolerance < target - rounding;
    check.status = *figure.value > *check.limit + rounding ? CheckStatus::over
                   : has_slack                             ? CheckStatus::improved
                                                           : CheckStatus::within;
    return check;
}

Check check_timing(const Budget& budget, Metric metric, const Contrast& against_ceiling) {
    Check check{.metric = metric,
                .budget = budget.text(),
                .limit = budget.amount,
                .value = against_ceiling.ratio(),
                .reason = against_ceiling.unavailable};
    if (!check.value) return check;
    if (const auto interval = against_ceiling.interval()) {
        check.low = interval->low;
        check.high = interval->high;
    }
    const Verdict verdict = verdict_against_limit(against_ceiling, budget.amount);
    check.status = verdict == Verdict::worse  ? CheckStatus::over
                   : verdict == Verdict::same ? CheckStatus::within
                                              : CheckStatus::inconclusive;
    if (check.status != CheckStatus::inconclusive) return check;
    check.reason = why_unsettled(*against_ceiling.paired, budget.amount);
    return check;
}

std::vector<Check> check_budgets(const Run& run, const Rule& rule, std::vector<Problem>& problems) {
    std::vector<Check> checks;
    for (const ServerResult& server : run.servers) {
        if (!rule.budgets.contains(server.name)) continue;
        const LayerBudgets& layer = rule.budgets.at(server.name);
        for (const auto& [metric, budget] : layer.metrics) {
            Check& check = checks.emplace_back(
                !metric.is_timing() ? check_count(budget, metric, figure_of(run, server.name, metric),
                                                  ceiling_for(run, metric, budget))
                                    : check_timing(budget, metric, run.contrast(server.name, metric)));
            check.layer = server.name;
            if (check.value && is_bound_to_toolchain(metric, budget) && !rule.toolchain_change.empty())
                set_aside_as_not_comparable(check, rule.toolchain_change, problems);
            if (calls_for_sites(check)) check.sites = suspects(server.sites, layer);
            if (check.status != CheckStatus::unmeasured) continue;
            problems.push_back({.code = ProblemCode::not_measured,
                                .server = server.name,
                                .message = fmt::format("{} of {} has a budget and could not be measured: {}.",
                                                       metric->key, server.name, check.reason)});
        }
    }
    return checks;
}

bool calls_for_sites(const Check& check) {
    return check.status == CheckStatus::over && check.metric.is_count() &&
           check.metric->counting.counter == Counter::allocations;
}

Verdict verdict_on_checks(const std::vector<Check>& checks) {
    std::vector<Verdict> verdicts;
    verdicts.reserve(checks.size());
    for (const Check& check : checks) {
        verdicts.push_back(check.status == CheckStatus::over           ? Verdict::worse
                           : check.status == CheckStatus::inconclusive ? Verdict::inconclusive
                                                                       : Verdict::same);
    }
    return combine(verdicts);
}

}  // namespace layerbench
