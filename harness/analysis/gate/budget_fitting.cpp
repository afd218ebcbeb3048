#include "harness/analysis/gate/budget_fitting.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/checks/checks.hpp"
#include "harness/analysis/counts/attribution.hpp"
#include "harness/analysis/counts/counted_run.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

/// An unsteady part that is smaller than this comes and goes from run to run, and is not written down.
constexpr double least_unsteady_part = 0.05;

double round_up(double value, double step) {
    return std::ceil(value / step - 1e-9) * step + 0.0;
}

double round_to(double value, double step) {
    return std::round(value / step) * step + 0.0;
}

/// A few runs show only part of their spread. The least that an unsteady count gets stays under one, so that
/// it alone never hides an extra allocation.
double tolerance_for(Metric metric, const Figure& figure) {
    const double value = *figure.value;
    double tolerance = metric->counting.budget_room * value;
    if (figure.steady == false) {
        const double doubt = figure.at_most.value_or(value) - value;
        tolerance = std::max({tolerance, 3 * (*figure.max - *figure.min), std::min(doubt, 0.5),
                              std::clamp(0.01 * value, 0.05, 0.5)});
    }
    return metric->counting.varies_between_runs ? std::max(tolerance, room_under_load(value)) : tolerance;
}

/// A budget that is far looser than the runs call for does not.
bool still_fits(Metric metric, const Budget& old, const Budget& fresh, double value, double ceiling) {
    const double least_unsteady =
        tolerance_for(metric, {.value = value, .min = value, .max = value, .steady = false});
    return old.tolerance > 0 && std::abs(value - old.target(ceiling)) <= old.tolerance / 2 &&
           (metric.is_check() || old.tolerance <= 5 * std::max(fresh.tolerance, least_unsteady));
}

PartBudgets fitting_parts(Metric metric, const Parts& parts, const PartBudgets& old) {
    PartBudgets fitted;
    for (const auto& [name, budget] : old) {
        if (budget.amount <= budget.tolerance && !parts.contains(name)) fitted[name] = budget;
    }
    for (const auto& [name, figure] : parts) {
        Budget fresh = fitting_budget(BudgetForm::absolute, metric, figure, 0);
        if (goes_by_scheduling(name) && figure.steady == false)
            fresh.tolerance = std::max(fresh.tolerance, 1.0);
        if (old.contains(name) && still_fits(metric, old.at(name), fresh, *figure.value, 0)) {
            fitted[name] = old.at(name);
        } else if (fresh.amount >=
                   (figure.steady == true ? metric->counting.budget_step : least_unsteady_part)) {
            fitted[name] = fresh;
        }
    }
    return fitted;
}

void refit_budget(const Run& run, const std::string& name, Metric metric, LayerBudgets& layer) {
    Budget& budget = layer.metrics.at(metric);
    const Figure figure = budgeted_figure(run, name, metric);
    const Figure ceiling = ceiling_for(run, metric, budget);
    if (!metric.has_fitted_budget() || !figure.value || !ceiling.value) return;
    Budget fresh = fitting_budget(budget.form, metric, figure, *ceiling.value);
    fresh.ceiling = budget.ceiling;
    if (ceiling.steady == false)  // A step has the noise of both its rungs.
        fresh.tolerance =
            std::max(fresh.tolerance, fitting_budget(BudgetForm::absolute, metric, ceiling, 0).tolerance);
    // The controls have a handful of parts, all steady, so a failure can simply list them.
    if (const auto& parts = run.server(name)->parts; !is_control(name) && parts.contains(metric)) {
        if (!layer.parts.contains(metric)) budget.tolerance = 0;  // It was not measured as these are.
        layer.parts[metric] = fitting_parts(metric, parts.at(metric), layer.parts[metric]);
        for (const auto& [part, own] : layer.parts[metric])
            fresh.tolerance = std::max(fresh.tolerance, own.tolerance);
    }
    if (!still_fits(metric, budget, fresh, *figure.value, *ceiling.value)) budget = fresh;
}

}  // namespace

Budget fitting_budget(BudgetForm form, Metric metric, const Figure& figure, double ceiling) {
    const double value = *figure.value;
    Budget budget{form == BudgetForm::factor && ceiling <= 0 ? BudgetForm::step : form};
    const double tolerance = metric.is_check() ? least_change(metric, value) : tolerance_for(metric, figure);
    // A check's figure moves a little from run to run, so it is written no more finely than it is meant.
    const double step = metric.is_check() ? std::pow(10, std::floor(std::log10(tolerance / 2)))
                                          : metric->counting.budget_step;
    // Without a tolerance to cover it, an amount that was rounded down would lie under the figure.
    const auto rounded = metric.is_check() || tolerance < step ? round_up : round_to;
    budget.amount =
        budget.form == BudgetForm::factor
            ? round_up(value / ceiling, 0.001)
            : rounded(budget.form == BudgetForm::step ? value - ceiling : std::max(value, 0.0), step);
    budget.tolerance = round_up(tolerance, step);
    return budget;
}

void refit_budgets(const Run& run, std::map<std::string, LayerBudgets>& budgets) {
    for (auto& [name, layer] : budgets) {
        for (const auto& [metric, budget] : layer.metrics) refit_budget(run, name, metric, layer);
    }
}

void refit_route_budgets(const Run& run, const LayerBudgets& subject,
                         std::map<std::string, LayerBudgets>& routes) {
    for (const MixedRequest& request : run.conditions.requests) {
        const Run own = run_of_route(run, request.name);
        LayerBudgets& layer = routes[request.name];
        for (const auto& [metric, budget] : subject.metrics) {
            if (metric.is_count() && budgeted_figure(own, subject_name(), metric).value &&
                ceiling_for(own, metric, budget).value)
                layer.metrics.try_emplace(metric, Budget{.form = budget.form, .ceiling = budget.ceiling});
        }
        for (const auto& [metric, budget] : layer.metrics) refit_budget(own, subject_name(), metric, layer);
    }
}

bool is_steady_enough_for_a_budget(Metric metric, const Figure& figure) {
    if (!figure.value) return false;
    const double room =
        metric.is_check() ? least_change(metric, *figure.value) : room_under_load(*figure.value);
    return *figure.max - *figure.min <= room / 2;
}

Figure budgeted_figure(const Run& run, const std::string& server, Metric metric) {
    const ServerResult* found = run.server(server);
    return found != nullptr && found->metrics.contains(metric) ? found->metrics.at(metric)
                                                               : Figure::missing("nothing counted it");
}

Figure ceiling_for(const Run& run, Metric metric, const Budget& budget) {
    return budget.needs_ceiling() ? budgeted_figure(run, budget.ceiling_rung(), metric) : Figure{.value = 0};
}

}  // namespace layerbench
