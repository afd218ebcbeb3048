#include "harness/gate/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "harness/profile/values.hpp"

namespace layerbench {
namespace {

constexpr double rounding = 1e-9;
constexpr double largest = 1e15;

// Instructions move a little with code layout and with the C library's choice of string routines.
constexpr double instruction_room = 0.01;

double round_up(double value, double step) {
    return std::ceil(value / step - rounding) * step + 0.0;
}

std::string plain(double value) {
    return fmt::format("{:.12g}", value);
}

Budget parse_amount(std::string_view text) {
    const auto number = [](std::string_view digits) { return parse_number(digits, 0, largest); };
    if (text.starts_with("beast")) {
        text.remove_prefix(5);
        if (text.empty()) return {Budget::Form::step, 0};
        if (text[0] == '*') return {Budget::Form::factor, number(text.substr(1))};
        if (text[0] != '+' && text[0] != '-') throw BadValue{""};
        const double sign = text[0] == '+' ? 1 : -1;
        if (text.ends_with('%'))
            return {Budget::Form::factor, 1 + sign * number(text.substr(1, text.size() - 2)) / 100};
        return {Budget::Form::step, sign * number(text.substr(1))};
    }
    if (text.ends_with("*beast")) return {Budget::Form::factor, number(text.substr(0, text.size() - 6))};
    return {Budget::Form::absolute, number(text)};
}

}  // namespace

Budget Budget::parse(std::string_view text) {
    std::string tidy = replace_all(lowered(text), " ", "");
    for (const auto& [from, to] :
         {std::pair{"±", "~"}, {"+-", "~"}, {"+/-", "~"}, {"×", "*"}, {"x", "*"}, {"times", "*"}}) {
        tidy = replace_all(tidy, from, to);
    }
    try {
        const std::size_t mark = tidy.find('~');
        Budget budget = parse_amount(std::string_view{tidy}.substr(0, mark));
        if (mark != std::string::npos) budget.tolerance = parse_number(tidy.substr(mark + 1), 0, largest);
        return budget;
    } catch (const BadValue&) {
        throw BadValue{fmt::format(
            R"(must be like 9, "9.2 ± 0.3", "beast + 2", "beast + 8%" or "1.10 * beast", not "{}")", text)};
    }
}

Budget Budget::fitting(Form form, Metric metric, const Figure& figure, double beast) {
    const bool is_instructions = metric == Metric::instructions_per_request;
    const double step = is_instructions ? 1 : 0.01;
    const double value = *figure.value;
    Budget budget{form == Form::factor && beast <= 0 ? Form::step : form};
    budget.amount = budget.form == Form::factor
                        ? round_up(value / beast, 0.001)
                        : round_up(budget.form == Form::step ? value - beast : value, step);
    // Three windows show only part of the spread, and under load they can agree by luck.
    if (figure.steady == false || metric == Metric::loaded_allocations_per_request) {
        // The margin of safety stays under one, so that it alone never hides an extra allocation.
        budget.tolerance = std::max(3 * (*figure.max - *figure.min), std::clamp(0.01 * value, 0.05, 0.5));
    }
    if (is_instructions) budget.tolerance = std::max(budget.tolerance, instruction_room * value);
    budget.tolerance = round_up(budget.tolerance, step);
    return budget;
}

double Budget::target(double beast) const {
    return form == Form::absolute ? amount : form == Form::step ? beast + amount : beast * amount;
}

std::string Budget::text() const {
    const double change = form == Form::factor ? std::round((amount - 1) * 1e8) / 1e6 : amount;
    std::string text = form == Form::absolute
                           ? plain(amount)
                           : fmt::format("beast {} {}{}", change < 0 ? '-' : '+', plain(std::abs(change)),
                                         form == Form::factor ? "%" : "");
    return tolerance > 0 ? text + " ± " + plain(tolerance) : text;
}

Check check_count(const Budget& budget, Metric metric, const Figure& figure, const Figure& beast) {
    Check check{.metric = metric, .budget = budget.text(), .value = figure.value};
    if (!figure.value || (budget.needs_beast() && !beast.value)) {
        check.reason = figure.value ? beast.unavailable : figure.unavailable;
        return check;
    }
    const double ceiling = beast.value.value_or(0);
    const double target = budget.target(ceiling);
    check.limit = target + budget.tolerance;
    const Budget tightest = Budget::fitting(budget.form, metric, figure, ceiling);
    const bool has_slack = tightest.target(ceiling) + tightest.tolerance < target - rounding;
    check.status = *figure.value > *check.limit + rounding ? CheckStatus::over
                   : has_slack                             ? CheckStatus::improved
                                                           : CheckStatus::within;
    return check;
}

Check check_timing(const Budget& budget, const Contrast& against_beast) {
    Check check{.metric = Metric::cpu_ns_per_request,
                .budget = budget.text(),
                .limit = budget.amount,
                .value = against_beast.ratio,
                .low = against_beast.low,
                .high = against_beast.high,
                .reason = against_beast.unavailable};
    if (!check.value) return check;
    check.status = check.low > budget.amount                    ? CheckStatus::over
                   : check.high && *check.high <= budget.amount ? CheckStatus::within
                                                                : CheckStatus::inconclusive;
    if (check.status == CheckStatus::inconclusive)
        check.reason = "the interval straddles the budget; a longer --max-time would narrow it";
    return check;
}

}  // namespace layerbench
