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
    std::string ceiling;   ///< The rung that it is written against. Empty for that of HTTP/1.1.

    [[nodiscard]] const std::string& ceiling_rung() const;
    [[nodiscard]] bool needs_ceiling() const { return form != BudgetForm::absolute; }

    /// What it comes to, before the tolerance, given the ceiling's figure.
    [[nodiscard]] double target(double of_ceiling) const;

    [[nodiscard]] std::string text() const;
};

/// Absolute budgets, by the name of a syscall or the identity of a call site.
using PartBudgets = std::map<std::string, Budget>;

struct LayerBudgets {
    std::map<Metric, Budget> metrics;
    std::map<Metric, PartBudgets> parts;

    /// Allocations by site, in a file that has no parts for them. They only say which site grew.
    std::optional<std::map<std::string, double>> sites;

    /// The rung that its timings are written against. Empty if it has none.
    [[nodiscard]] std::string timed_against() const;
};

}  // namespace layerbench
