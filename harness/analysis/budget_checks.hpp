#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

/// The tightest budget of this form that the figure meets, and will meet again.
Budget fitting_budget(BudgetForm form, Metric metric, const Figure& figure, double ceiling);

/// Refits each count's budget to the run's figure, where it has one.
void refit_budgets(const Run& run, std::map<std::string, LayerBudgets>& budgets);

/// Whether the budget holds only for the toolchain that it was written with.
/// Whether a check's passes agreed to within half of its margin.
bool is_steady_enough_for_a_budget(Metric metric, const Figure& figure);

bool is_bound_to_toolchain(Metric metric, const Budget& budget);

/// Holds a count against its budget. `ceiling` is that rung's figure, where the budget needs it.
Check check_count(const Budget& budget, Metric metric, const Figure& figure, const Figure& ceiling);

/// Holds a timing, as a ratio to the ceiling's, against its budget.
Check check_timing(const Budget& budget, Metric metric, const Contrast& against_ceiling);

/// Every budget of the rule, in the order of the run's servers.
std::vector<Check> check_budgets(const Run& run, const Rule& rule, std::vector<Problem>& problems);

/// Whether a budget was passed in a count that call sites can explain.
bool calls_for_sites(const Check& check);

Verdict verdict_on_checks(const std::vector<Check>& checks);

}  // namespace layerbench
