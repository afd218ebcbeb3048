#pragma once

#include "harness/gate/budget_file.hpp"
#include "harness/trial/bench.hpp"

namespace layerbench {

struct Gating {
    bool update = false;
    bool instructions = false;  ///< With `update`: start a budget for them too.
    Duration max_time;          ///< For each timing budget.
};

/// Measures what one profile's budgets need, and checks them. With `update`, first refits the count
/// budgets to the measurement, and leaves timing budgets unmeasured.
Run run_gate(const Bench& bench, const Gating& gating, ProfileBudgets& budgets);

}  // namespace layerbench
