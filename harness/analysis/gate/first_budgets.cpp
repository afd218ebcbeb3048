#include "harness/analysis/gate/first_budgets.hpp"

#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/gate/budget_checks.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"

namespace layerbench {
namespace {

bool has_count_budgets(const std::map<std::string, LayerBudgets>& layers, const std::string& name) {
    return layers.contains(name) && std::ranges::any_of(layers.at(name).metrics, [](const auto& budget) {
               return budget.first.is_count();
           });
}

/// A rung that is new, or has moved, changes what the step above it starts from.
void follow_rung_below(const Rung& rung, bool is_below_new, LayerBudgets& layer) {
    for (auto& [metric, budget] : layer.metrics) {
        const bool is_of_own_step = budget.needs_ceiling() && !is_control(budget.ceiling_rung());
        if (metric.has_fitted_budget() && (is_below_new || (is_of_own_step && budget.ceiling != rung.below)))
            budget = {.form = BudgetForm::step, .ceiling = rung.below};
    }
}

std::vector<Metric> add_trials(const Budget& of_count, const Budget& of_time, LayerBudgets& layer) {
    std::vector<Metric> added;
    for (const Metric metric :
         {Metric::loaded_allocations_per_request, Metric::ring_operations_per_request, Metric::resident_bytes,
          Metric::resident_bytes_per_connection, Metric::allocations_per_connection}) {
        if (layer.metrics.try_emplace(metric, of_count).second) added.push_back(metric);
    }
    const bool is_alike = layer.timed_against().empty() || layer.timed_against() == of_time.ceiling_rung();
    if (is_alike && layer.metrics.try_emplace(Metric::cpu_ns_per_request, of_time).second)
        added.push_back(Metric::cpu_ns_per_request);
    return added;
}

}  // namespace

OnTrial start_budgets(const std::vector<Rung>& ladder, bool for_controls, bool with_instructions,
                      std::map<std::string, LayerBudgets>& layers) {
    const bool is_first = std::ranges::none_of(
        layers, [&](const auto& named) { return has_count_budgets(layers, named.first); });
    const std::string& ceiling = std::ranges::find(ladder, RungRole::ceiling, &Rung::role)->name;
    OnTrial on_trial;
    for (const Rung& rung : ladder) {
        const bool is_step = rung.is_users() && !is_control(rung.below);
        const std::string base = is_step ? rung.below : ceiling == Budget{}.ceiling_rung() ? "" : ceiling;
        const Budget of_count = is_step ? Budget{.form = BudgetForm::step, .ceiling = base} : Budget{};
        if (is_step && layers.contains(rung.name))
            follow_rung_below(rung, on_trial.contains(rung.below), layers.at(rung.name));
        const bool is_new = rung.role == RungRole::own ? !has_count_budgets(layers, rung.name)
                                                       : is_first && (rung.is_users() || for_controls);
        for (const Metric metric : Metric::all()) {
            if (is_new && metric.is_count() && metric->votes == Votes::always &&
                !metric->counting.only_where_found)
                layers[rung.name].metrics[metric] = of_count;
        }
        if (!rung.is_users()) continue;
        if (is_new)
            on_trial[rung.name] = add_trials(
                of_count, {.form = BudgetForm::factor, .amount = 1e9, .ceiling = base}, layers[rung.name]);
        if (with_instructions)
            layers[rung.name].metrics.insert(
                {Metric::instructions_per_request, {.form = BudgetForm::factor, .ceiling = base}});
    }
    return on_trial;
}

void end_trials(const Run& run, const OnTrial& on_trial, std::map<std::string, LayerBudgets>& layers) {
    for (const auto& [name, metrics] : on_trial) {
        std::map<Metric, Budget>& own = layers.at(name).metrics;
        for (const Metric metric : metrics) {
            Budget& budget = own.at(metric);
            const auto is_steady_in = [&](const std::string& rung) {
                return is_steady_enough_for_a_budget(metric, budgeted_figure(run, rung, metric));
            };
            if (metric.is_timing()) {
                const auto factor = first_cpu_factor(run, name);
                factor ? void(budget.amount = *factor) : void(own.erase(metric));
            } else if (!is_steady_in(name) ||
                       (budget.needs_ceiling() && !is_steady_in(budget.ceiling_rung()))) {
                own.erase(metric);
            }
        }
    }
    for (auto& [name, layer] : layers) {
        const auto single = layer.metrics.find(Metric::allocations_per_request);
        if (!is_control(name) && single != layer.metrics.end() &&
            contradiction_under_load(run.server(name)->metrics) > 0)
            layer.metrics.try_emplace(Metric::loaded_allocations_per_request,
                                      Budget{.form = single->second.form, .ceiling = single->second.ceiling});
    }
}

}  // namespace layerbench
