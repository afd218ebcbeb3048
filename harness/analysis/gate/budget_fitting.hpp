#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/model/result.hpp"

// What `gate --update` writes.
namespace layerbench {

/// The tightest budget of this form that the figure meets, and will meet again.
Budget fitting_budget(BudgetForm form, Metric metric, const Figure& figure, double ceiling);

/// Refits each budget that the run has a figure for, and gives the subject's counts their parts. A budget
/// that still fits stays as it is.
void refit_budgets(const Run& run, std::map<std::string, LayerBudgets>& budgets);

/// Gives each route of the run's mix a budget for the counts that `subject` has one for, and refits them all.
void refit_route_budgets(const Run& run, const LayerBudgets& subject,
                         std::map<std::string, LayerBudgets>& routes);

/// Whether the runs agreed well enough for a budget that nobody asked for.
bool is_steady_enough_for_a_budget(Metric metric, const Figure& figure);

/// The figure of one of the run's servers, or the reason why there is none.
Figure budgeted_figure(const Run& run, const std::string& server, Metric metric);

/// The ceiling's figure where the budget needs it, and otherwise 0.
Figure ceiling_for(const Run& run, Metric metric, const Budget& budget);

}  // namespace layerbench
