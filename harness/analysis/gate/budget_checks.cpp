#include "harness/analysis/gate/budget_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/counts/attribution.hpp"
#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/analysis/verdict/votes.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

/// An unsteady part is new, and no mere noise, from this much more.
constexpr double least_unsteady_growth = 0.5;

/// A first budget of CPU is so many times what was measured. It must hold on other machines, where the
/// kernel's part of a request, and so the ratio to the ceiling, is another.
constexpr double first_cpu_room = 3;

/// Above another of the user's rungs, that is so many times the step, and at least this share of the rung
/// below.
constexpr double least_step_room = 0.3;

/// By how much a count may pass its limit: less than the file can say, or for an unsteady one than matters.
double leeway_of(Metric metric, const Figure& figure) {
    if (!metric.is_count()) return 1e-9;
    return std::max(metric->counting.budget_step / 2, figure.steady == false ? metric->margin : 0) + 1e-9;
}

/// The sites that allocate more than when the budgets were written; all, if that is not known.
std::vector<Site> suspects(const std::vector<Site>& sites, const LayerBudgets& layer) {
    std::map<std::string, double> growth;
    for (const Site& site : sites) growth[identity_of(site)] += site.allocations_per_request;
    if (layer.parts.contains(Metric::allocations_per_request)) {
        for (const auto& [identity, budget] : layer.parts.at(Metric::allocations_per_request))
            growth[identity] -= budget.amount + budget.tolerance;
    } else if (layer.sites) {
        for (const auto& [identity, count] : *layer.sites) growth[identity] -= count;
    }
    std::vector<Site> grown = sites;
    std::erase_if(grown, [&](const Site& site) { return growth.at(identity_of(site)) < 0.01; });
    return grown.empty() ? sites : grown;
}

/// The ratio of two programs' instructions moves with the compiler and the libraries, but hardly with the
/// CPU.
void set_aside_if_not_comparable(const Rule& rule, const Budget& budget, const std::string& ceiling,
                                 BudgetCheck& check, std::vector<Problem>& problems) {
    const bool only_cpu = rule.toolchain_change.empty();
    if (!check.metric->counting.depends_on_toolchain ||
        (only_cpu && (budget.needs_ceiling() || rule.cpu_change.empty())))
        return;
    check.status = CheckStatus::inconclusive;
    check.reason = "not comparable";
    problems.push_back(
        {.code = ProblemCode::not_comparable,
         .server = check.layer,
         .message = fmt::format(
             "Its budget for {} is not comparable: {}. Run --update here{}.", check.metric->label,
             only_cpu ? rule.cpu_change : rule.toolchain_change,
             only_cpu ? ", or write the budget as a ratio, such as \"" + ceiling + " + 8%\"" : "")});
}

/// Where the count under load has no budget of its own, one on a single connection cannot vouch for it.
void doubt_if_load_differs(const ServerResult& server, const LayerBudgets& layer, BudgetCheck& check) {
    const Metric loaded = Metric::loaded_allocations_per_request;
    if (check.metric != Metric::allocations_per_request || layer.metrics.contains(loaded) || !check.limit ||
        check.status == CheckStatus::over || contradiction_under_load(server.metrics).value_or(0) <= 0 ||
        value_of(server.metrics, loaded) <= check.limit)
        return;
    check.status = CheckStatus::inconclusive;
    check.reason = "over under load, which --update would give a budget of its own";
}

std::string cause_of_noise(Metric metric, const std::string& part) {
    if (metric == Metric::syscalls_per_request && goes_by_scheduling(part))
        return part + " goes by how its threads are scheduled";
    return part + " differed from one run to the next";
}

void note_wide_tolerance(const LayerBudgets& layer, const BudgetCheck& check,
                         std::vector<Problem>& problems) {
    const Budget& budget = layer.metrics.at(check.metric);
    if (check.metric->counting.parts_key.empty() || budget.tolerance < 1) return;
    std::string message = fmt::format(
        "Its budget for {} has a tolerance of {:g}, so the total would pass with {:.0f} more in each "
        "request. ",
        check.metric->label, budget.tolerance, std::floor(budget.tolerance));
    if (!layer.parts.contains(check.metric)) {
        message += "Run --update, which measures the tolerance anew and gives each part a budget.";
    } else {
        std::vector<std::string> causes;
        for (const auto& [name, part] : layer.parts.at(check.metric)) {
            if (part.tolerance >= least_unsteady_growth && causes.size() < 3)
                causes.push_back(cause_of_noise(check.metric, name));
        }
        message += causes.empty() ? "No one part accounts for that, and one more in any of them still fails."
                                  : fmt::format("The cause: {}. One more anywhere else still fails.",
                                                fmt::join(causes, "; "));
    }
    problems.push_back(
        {.code = ProblemCode::wide_tolerance, .server = check.layer, .message = std::move(message)});
}

BudgetCheck check_budget(const Run& run, const ServerResult& server, const LayerBudgets& layer,
                         Metric metric) {
    const Budget& budget = layer.metrics.at(metric);
    if (metric.is_timing()) return check_timing(budget, metric, run, server.name);
    BudgetCheck check = check_count(budget, metric, budgeted_figure(run, server.name, metric),
                                    ceiling_for(run, metric, budget));
    if (check.limit && layer.parts.contains(metric) && server.parts.contains(metric)) {
        check_parts(layer.parts.at(metric), server.parts.at(metric), *check.limit - budget.tolerance, check);
    }
    doubt_if_load_differs(server, layer, check);
    if (check.value && check.limit && !run.conditions.own_rungs.empty() && !is_control(server.name) &&
        budget.form != BudgetForm::factor) {
        check.step_budget = budget.amount;
        check.step = tidied(*check.value - *ceiling_for(run, metric, budget).value);
    }
    return check;
}

/// A row's vote on whether it is above a limit. To be below it is no gain.
Vote vote_against(double limit, Metric metric, Contrast row) {
    row.paired->value /= limit;
    if (auto& interval = row.paired->interval) interval = {interval->low / limit, interval->high / limit};
    Vote vote = timing_vote(metric, row, 0);
    vote.estimate = std::max(vote.estimate, 0.0);
    vote.interval = {std::max(vote.interval.low, 0.0), std::max(vote.interval.high, 0.0)};
    return vote;
}

/// Sustained load shares each wake-up among more requests, so the nanoseconds that a budget allows over the
/// ceiling are a larger share of it there.
double limit_under_load(double limit, const Run& run, const std::string& server) {
    const Figures& ceiling = run.server(run.comparison(server)->base)->metrics;
    const double scale = *value_of(ceiling, Metric::cpu_ns_per_request) /
                         *value_of(ceiling, Metric::sustained_cpu_ns_per_request);
    return 1 + std::max(limit - 1, 0.0) * std::max(scale, 1.0);
}

/// For when either figure is absent. One that was only too small to measure has a bound, which can be enough.
CheckStatus status_by_bounds(const Budget& budget, const Figure& figure, const Figure& ceiling) {
    const auto most = [](const Figure& known) { return known.value ? known.value : known.at_most; };
    if (!most(figure) || (budget.needs_ceiling() && !most(ceiling))) return CheckStatus::unmeasured;
    if (*most(figure) <= budget.target(ceiling.value.value_or(0)) + budget.tolerance)
        return CheckStatus::within;
    return figure.value > budget.target(most(ceiling).value_or(0)) + budget.tolerance
               ? CheckStatus::over
               : CheckStatus::inconclusive;
}

}  // namespace

BudgetCheck check_count(const Budget& budget, Metric metric, const Figure& figure, const Figure& ceiling) {
    BudgetCheck check{.metric = metric,
                      .budget = budget.text(),
                      .value = figure.value,
                      .low = figure.at_least,
                      .high = figure.at_most};
    if (!figure.value || (budget.needs_ceiling() && !ceiling.value)) {
        check.status = status_by_bounds(budget, figure, ceiling);
        const bool lacks_ceiling =
            figure.value || (figure.at_most && check.status == CheckStatus::unmeasured);
        if (check.status == CheckStatus::over) return check;
        check.reason = lacks_ceiling ? fmt::format("for {}, {}", budget.ceiling_rung(), ceiling.unavailable)
                                     : figure.unavailable;
        return check;
    }
    const double target = budget.target(ceiling.value.value_or(0));
    check.limit = target + budget.tolerance;
    const double leeway = leeway_of(metric, figure);
    const double room =
        std::max(budget.tolerance, fitting_budget(BudgetForm::absolute, metric, figure, 0).tolerance);
    if (figure.at_least.value_or(*figure.value) > *check.limit + leeway) {
        check.status = CheckStatus::over;
    } else if (*figure.value > *check.limit + leeway) {
        check.status = CheckStatus::inconclusive;
        check.reason = "what is over may not be the requests' work";
    } else if (figure.at_least && !figure.at_most) {
        check.status = CheckStatus::unmeasured;
        check.reason = "clients gave up waiting before the limit was reached: set one under 200 ms";
    } else {
        // An amount may have been rounded up by nearly a whole step.
        const double least_slack =
            std::max(leeway, metric.is_count() ? metric->counting.budget_step - 1e-9 : 0);
        const bool has_slack =
            metric.has_fitted_budget() && !figure.at_most && *figure.value + room + least_slack < target;
        check.status = has_slack ? CheckStatus::improved : CheckStatus::within;
    }
    return check;
}

void check_parts(const PartBudgets& budgets, const Parts& parts, double total, BudgetCheck& check) {
    double spare = total;
    double saved = 0;
    for (const auto& [name, budget] : budgets) {
        spare -= budget.amount;
        if (goes_by_scheduling(name)) continue;
        if (parts.contains(name)) {
            const Figure& figure = parts.at(name);
            saved += std::max(0.0, budget.amount - budget.tolerance - figure.at_most.value_or(*figure.value));
        } else if (budget.amount > budget.tolerance) {
            saved += budget.amount;
        }
    }
    double spent = 0;
    std::vector<GrownPart> grown;
    for (const auto& [name, figure] : parts) {
        const Budget budget = budgets.contains(name) ? budgets.at(name) : Budget{};
        const double more = figure.at_least.value_or(*figure.value) - budget.amount - budget.tolerance;
        if (!budgets.contains(name) && figure.steady == false && more < least_unsteady_growth)
            spare -= *figure.value;
        if (more <= leeway_of(check.metric, figure)) continue;
        grown.push_back({name, budget.text(), *figure.value});
        if (figure.steady == true || more >= least_unsteady_growth) spent += more;
    }
    if (spent > saved + std::max(0.0, spare) + check.metric->margin && check.status != CheckStatus::over) {
        check.status = CheckStatus::over;
        check.reason = "in a part";
    }
    if (check.status == CheckStatus::over) check.grown = std::move(grown);
}

std::optional<double> first_cpu_factor(const Run& run, const std::string& server) {
    auto ratio = run.contrast(server, Metric::cpu_ns_per_request).ratio();
    if (!ratio) return std::nullopt;
    if (const auto sustained = run.contrast(server, Metric::sustained_cpu_ns_per_request).ratio();
        sustained > 1)
        ratio = std::max(*ratio, 1 + (*sustained - 1) / (limit_under_load(2, run, server) - 1));
    const double allowed = is_control(run.comparison(server)->base)
                               ? *ratio * first_cpu_room
                               : 1 + std::max((*ratio - 1) * first_cpu_room, least_step_room);
    return std::ceil(allowed * 10) / 10;
}

Decision decide_on_timing(const Budget& budget, Metric metric, const Run& run, const std::string& server) {
    if (!run.contrast(server, metric).paired) return {};
    std::vector<Vote> votes{vote_against(budget.amount, metric, run.contrast(server, metric))};
    votes.front().is_main = true;
    const Metric sustained = Metric::sustained_cpu_ns_per_request;
    if (metric == Metric::cpu_ns_per_request && run.contrast(server, sustained).paired)
        votes.push_back(vote_against(limit_under_load(budget.amount, run, server), sustained,
                                     run.contrast(server, sustained)));
    return fold(votes);
}

BudgetCheck check_timing(const Budget& budget, Metric metric, const Run& run, const std::string& server) {
    const Contrast against_ceiling = run.contrast(server, metric);
    BudgetCheck check{.metric = metric,
                      .budget = budget.text(),
                      .limit = budget.amount,
                      .value = against_ceiling.ratio(),
                      .reason = against_ceiling.unavailable};
    if (!check.value) return check;
    if (const auto interval = against_ceiling.interval()) {
        check.low = interval->low;
        check.high = interval->high;
    }
    const Decision decision = decide_on_timing(budget, metric, run, server);
    check.status = decision.verdict == Verdict::worse  ? CheckStatus::over
                   : decision.verdict == Verdict::same ? CheckStatus::within
                                                       : CheckStatus::inconclusive;
    if (decision.decided_by != metric) {
        check.reason = fmt::format("under sustained load it is {:.2f} times {}, as with a rare, large cost",
                                   run.contrast(server, decision.decided_by.value()).ratio().value(),
                                   is_control(budget.ceiling_rung()) ? "the ceiling" : budget.ceiling_rung());
    } else if (check.status == CheckStatus::inconclusive) {
        check.reason = "the interval straddles the budget; a longer --max-time would narrow it";
    }
    return check;
}

std::vector<BudgetCheck> check_budgets(const Run& run, const Rule& rule, std::vector<Problem>& problems) {
    std::vector<BudgetCheck> checks;
    for (const ServerResult& server : run.servers) {
        if (!rule.budgets.contains(server.name)) continue;
        const LayerBudgets& layer = rule.budgets.at(server.name);
        for (const auto& [metric, budget] : layer.metrics) {
            BudgetCheck& check = checks.emplace_back(check_budget(run, server, layer, metric));
            check.layer = server.name;
            set_aside_if_not_comparable(rule, budget, ceiling_name(run.conditions.protocol), check, problems);
            if (rule.routes.empty()) note_wide_tolerance(layer, check, problems);
            if (calls_for_sites(check) && rule.routes.empty()) check.sites = suspects(server.sites, layer);
            if (check.status != CheckStatus::unmeasured) continue;
            problems.push_back({.code = ProblemCode::not_measured,
                                .server = server.name,
                                .message = fmt::format("{} of {} has a budget and could not be measured: {}.",
                                                       metric->key, server.name, check.reason)});
        }
    }
    for (const MixedRequest& request : run.conditions.requests) {
        if (!rule.routes.contains(request.name)) continue;
        Rule own = rule;
        own.budgets = {{subject_name(), rule.routes.at(request.name)}};
        own.routes.clear();
        std::vector<Problem> found;
        for (BudgetCheck& check : check_budgets(run_of_route(run, request.name), own, found))
            checks.emplace_back(std::move(check)).request = request.name;
        for (Problem& problem : found) {
            if (problem.code == ProblemCode::not_comparable) continue;  // It has been said of the mix.
            problem.message = fmt::format("\"{}\": {}", request.name, problem.message);
            problems.push_back(std::move(problem));
        }
    }
    return checks;
}

bool calls_for_sites(const BudgetCheck& check) {
    return check.status == CheckStatus::over && check.metric.is_count() &&
           check.metric->counting.counter == Counter::allocations &&
           check.metric != Metric::loaded_allocations_per_request;
}

Verdict verdict_on_checks(const std::vector<BudgetCheck>& checks) {
    std::vector<Verdict> verdicts;
    verdicts.reserve(checks.size());
    for (const BudgetCheck& check : checks) {
        verdicts.push_back(check.status == CheckStatus::over           ? Verdict::worse
                           : check.status == CheckStatus::inconclusive ? Verdict::inconclusive
                                                                       : Verdict::same);
    }
    return combine(verdicts);
}

}  // namespace layerbench
