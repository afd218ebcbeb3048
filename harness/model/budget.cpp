#include "harness/model/budget.hpp"

#include <fmt/format.h>

#include <cmath>

#include <algorithm>

#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

std::string plain(double value) {
    return fmt::format("{:.12g}", value);
}

}  // namespace

const std::string& Budget::ceiling_rung() const {
    return ceiling.empty() ? ceiling_name(ProtocolKind::http1) : ceiling;
}

std::string LayerBudgets::timed_against() const {
    const auto timing =
        std::ranges::find_if(metrics, [](const auto& named) { return named.first.is_timing(); });
    return timing == metrics.end() ? "" : timing->second.ceiling_rung();
}

double Budget::target(double of_ceiling) const {
    return form == BudgetForm::absolute ? amount
           : form == BudgetForm::step   ? of_ceiling + amount
                                        : of_ceiling * amount;
}

std::string Budget::text() const {
    const double change = form == BudgetForm::factor ? std::round((amount - 1) * 1e8) / 1e6 : amount;
    std::string text = form == BudgetForm::absolute
                           ? plain(amount)
                           : fmt::format("{} {} {}{}", ceiling_rung(), change < 0 ? '-' : '+',
                                         plain(std::abs(change)), form == BudgetForm::factor ? "%" : "");
    return tolerance > 0 ? text + " ± " + plain(tolerance) : text;
}

}  // namespace layerbench
