#pragma once

#include "harness/model/result.hpp"
#include "harness/model/rungs.hpp"

// The budgets that an update starts for a rung that has none.
namespace layerbench {

/// By rung, the metrics whose new budgets are kept only if they turn out steady.
using OnTrial = std::map<std::string, std::vector<Metric>>;

/// A first set is that of each of the user's rungs, and with `for_controls` every rung's counts. A rung above
/// another of the user's is held to its step from that one, so that a layer answers only for itself.
OnTrial start_budgets(const std::vector<Rung>& ladder, bool for_controls, bool with_instructions,
                      std::map<std::string, LayerBudgets>& layers);

/// Drops those that were not steady, and sets those of CPU.
void end_trials(const Run& run, const OnTrial& on_trial, std::map<std::string, LayerBudgets>& layers);

}  // namespace layerbench
