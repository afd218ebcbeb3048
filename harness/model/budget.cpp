#include "harness/model/budget.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

std::string plain(double value) {
    return fmt::format("{:.12g}", value);
}

}  // namespace

double Budget::target(double ceiling) const {
    return form == BudgetForm::absolute ? amount
           : form == BudgetForm::step   ? ceiling + amount
                                        : ceiling * amount;
}

std::string Budget::text() const {
    const double change = form == BudgetForm::factor ? std::round((amount - 1) * 1e8) / 1e6 : amount;
    std::string text = form == BudgetForm::absolute
                           ? plain(amount)
                           : fmt::format("{} {} {}{}", ceiling_name(), change < 0 ? '-' : '+',
                                         plain(std::abs(change)), form == BudgetForm::factor ? "%" : "");
    return tolerance > 0 ? text + " ± " + plain(tolerance) : text;
}

}  // namespace layerbench
