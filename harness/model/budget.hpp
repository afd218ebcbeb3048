#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/model/metrics.hpp"

namespace layerbench {

BOOST_DEFINE_ENUM_CLASS(BudgetForm,
                        absolute,  // 9
                        step,      // "beast + 2"
                        factor)    // "beast + 8%", or "1.08 * beast"

/// The most that one figure may be.
struct Budget {
    BudgetForm form = BudgetForm::absolute;
    double amount = 0;
    double tolerance = 0;  ///< "9.2 ± 0.3": more room, in the figure's own unit, for an unsteady count.

    [[nodiscard]] bool needs_ceiling() const { return form != BudgetForm::absolute; }

    /// What it comes to, before the tolerance, given the ceiling's figure.
    [[nodiscard]] double target(double ceiling) const;

    [[nodiscard]] std::string text() const;
};

struct LayerBudgets {
    std::map<Metric, Budget> metrics;
    /// Allocations by the identity of their site, when the budgets were last updated.
    std::optional<std::map<std::string, double>> sites;
};

}  // namespace layerbench
