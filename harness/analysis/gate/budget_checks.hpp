#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/analysis/verdict/fold.hpp"
#include "harness/model/result.hpp"

namespace layerbench {

/// Holds a count against its budget. `ceiling` is that rung's figure, where the budget needs it.
BudgetCheck check_count(const Budget& budget, Metric metric, const Figure& figure, const Figure& ceiling);

/// Holds a count's parts against theirs, so that a noisy one cannot hide a new one. What one part saves
/// another may spend, since a function that is renamed or a syscall that is swapped for another costs
/// nothing. `total` is the whole count's budget, without its tolerance: what that allows beyond the parts may
/// be spent too.
void check_parts(const PartBudgets& budgets, const Parts& parts, double total, BudgetCheck& check);

/// Whether a server's timing, as a ratio to the ceiling's, is over its budget (`worse`) or within it
/// (`same`).
Decision decide_on_timing(const Budget& budget, Metric metric, const Run& run, const std::string& server);

BudgetCheck check_timing(const Budget& budget, Metric metric, const Run& run, const std::string& server);

/// Every budget of the rule, in the order of the run's servers.
std::vector<BudgetCheck> check_budgets(const Run& run, const Rule& rule, std::vector<Problem>& problems);

/// Whether a budget was passed in a count that call sites can explain.
bool calls_for_sites(const BudgetCheck& check);

Verdict verdict_on_checks(const std::vector<BudgetCheck>& checks);

/// The multiple of the ceiling's CPU per request that a first budget allows. Nothing if that was not
/// measured.
std::optional<double> first_cpu_factor(const Run& run, const std::string& server);

}  // namespace layerbench
