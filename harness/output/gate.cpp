#include "harness/output/gate.hpp"

#include <fmt/format.h>

#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/model/rungs.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/text.hpp"

namespace layerbench {
namespace {

std::string measured(const Run& run, const BudgetCheck& check) {
    if (!check.value) return check.high ? "at most " + format_value(check.metric, *check.high) : no_figure;
    if (!check.metric.is_timing()) {
        const auto text = [&](double value) { return format_value(check.metric, value); };
        return text(*check.value) + (check.low && check.high
                                         ? fmt::format(" ({} to {})", text(*check.low), text(*check.high))
                                         : "");
    }
    const std::string interval =
        check.low && check.high ? format_interval(Interval{*check.low, *check.high}) : "";
    const Comparison* own = run.comparison(check.layer);
    return fmt::format("{} {}{}", own != nullptr ? own->base : ceiling_name(run.conditions.protocol),
                       format_change(*check.value), interval.empty() ? "" : " (" + interval + ")");
}

std::string allowed(const BudgetCheck& check) {
    const bool needs_working_out = check.limit && !check.metric.is_timing() &&
                                   (std::isalpha(static_cast<unsigned char>(check.budget[0])) != 0 ||
                                    (check.metric.is_check() && check.metric->unit != Unit::count));
    return needs_working_out ? fmt::format("{}{} {}", check.budget,
                                           check.budget.find("±") == std::string::npos ? " =" : ", so up to",
                                           format_value(check.metric, *check.limit))
                             : check.budget;
}

std::string owner_of(const BudgetCheck& check) {
    return check.request.empty() ? check.layer : fmt::format("{} \"{}\"", check.layer, check.request);
}

std::string outcome(const BudgetCheck& check) {
    if (check.status == CheckStatus::over) return check.reason.empty() ? "OVER" : "OVER " + check.reason;
    if (check.status == CheckStatus::within) return "ok";
    return std::string{name_of(check.status)} + (check.reason.empty() ? "" : ": " + check.reason);
}

std::string_view how_to_accept(std::size_t over, std::size_t over_in_time) {
    if (over_in_time == 0) return "accept it with --update";
    if (over_in_time == over) return "edit the budgets file: --update leaves a budget of time as it is";
    return "accept it with --update, and raise each budget of time in the budgets file";
}

}  // namespace

std::vector<Row> check_rows(const Run& run) {
    std::vector<Row> rows{{"layer", "metric", "budget", "measured", "result"}};
    for (const BudgetCheck& check : run.checks)
        rows.push_back(
            {owner_of(check), label_of(check.metric), allowed(check), measured(run, check), outcome(check)});
    return rows;
}

std::string describe_failure(const Run& run, const BudgetCheck& check) {
    std::string text = fmt::format("{} is over budget in {}: measured {}, budget {}.", owner_of(check),
                                   name_of(check.metric), measured(run, check), allowed(check));
    if (check.step && check.step_budget && check.step > check.step_budget)
        text = fmt::format(
                   "The {} layer went from {} to {} {}. ", check.layer,
                   format_value(check.metric, *check.step_budget), format_value(check.metric, *check.step),
                   check.metric.is_count() ? label_of(check.metric) : "in " + label_of(check.metric)) +
               text;
    const Run of_route = run_of_route(run, check.request);
    const ServerResult* server = (check.request.empty() ? run : of_route).server(check.layer);
    if (!check.reason.empty()) text += " The total is within its tolerance, but a part is not.";
    // Call sites have a table of their own, with their lines.
    if (check.metric != Metric::syscalls_per_request || server == nullptr) return text;
    if (check.grown.empty()) return text + " They are: " + describe_syscalls(*server) + ".";
    for (const GrownPart& part : check.grown)
        text += fmt::format(" {}: measured {}, budget {}.", part.name, format_count(part.value), part.budget);
    return text;
}

std::string gate_conclusion(const Result& result) {
    std::map<CheckStatus, std::size_t> count;
    std::size_t all = 0;
    std::size_t over_in_time = 0;
    for (const Run& run : result.runs) {
        for (const BudgetCheck& check : run.checks) {
            ++count[check.status];
            if (check.status == CheckStatus::over && !check.metric.has_fitted_budget()) ++over_in_time;
        }
        all += run.checks.size();
    }
    if (!result.valid) return "The gate fails: the run is invalid.";
    if (const std::size_t over = count[CheckStatus::over]; over > 0) {
        return fmt::format("The gate fails: {} of {} over. If that is intended, {}.", over,
                           counted(all, "budget"), how_to_accept(over, over_in_time));
    }
    const std::size_t open = count[CheckStatus::inconclusive];
    if (open > 0 && result.strict)
        return fmt::format("The gate fails under --strict: {} of {} inconclusive.", open,
                           counted(all, "budget"));
    std::string text = fmt::format("The gate passes: {} of {} met", all - open, counted(all, "budget"));
    if (open > 0) text += fmt::format(", {} inconclusive", open);
    if (const std::size_t loose = count[CheckStatus::improved]; loose > 0)
        text += fmt::format(". {} improved: tighten with --update", loose);
    return text + ".";
}

std::string render_gate(const Result& result, const Run& run) {
    const ServerResult* app = run.server(subject_name());
    std::string text = fmt::format("{}: {}\n{}\n{}", run.profile, describe_load(run.conditions),
                                   app == nullptr ? "" : app->name + ": " + app->command + "\n",
                                   format_table(check_rows(run), "lllrl"));
    for (const BudgetCheck& check : run.checks) {
        if (check.status != CheckStatus::over) continue;
        text += "\n" + describe_failure(run, check) + "\n";
        if (!check.sites.empty()) text += render_sites(check.sites, false);
    }
    return text + Footnotes{result, run}.text();
}

}  // namespace layerbench
