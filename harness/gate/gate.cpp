#include "harness/gate/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <fmt/format.h>
#include "harness/analysis/counts.hpp"
#include "harness/analysis/sites.hpp"
#include "harness/count/counting.hpp"
#include "harness/trial/pairing.hpp"
#include "harness/trial/rungs.hpp"

namespace layerbench {
namespace {

/// A first set of budgets: the subject's, and where that is the bundled application, every layer's.
void start_budgets(const Profile& profile, const Gating& gating, ProfileBudgets& budgets) {
    const bool has_counts = std::ranges::any_of(budgets.layers, [](const auto& layer) {
        return std::ranges::any_of(layer.second.metrics,
                                   [](const auto& budget) { return is_count(budget.first); });
    });
    for (const std::string& name : rung_names) {
        if (has_counts || (name != "app" && profile.server)) continue;
        budgets.layers[name].metrics.insert(
            {{Metric::allocations_per_request, {}}, {Metric::syscalls_per_request, {}}});
    }
    if (gating.instructions)
        budgets.layers["app"].metrics.insert({Metric::instructions_per_request, {Budget::Form::factor}});
}

std::map<std::string, CounterSet> counters_needed(const ProfileBudgets& budgets) {
    std::map<std::string, CounterSet> needed;
    for (const auto& [name, layer] : budgets.layers) {
        for (const auto& [metric, budget] : layer.metrics) {
            for (const std::string& rung : {name, budget.needs_beast() ? "beast" : name}) {
                CounterSet& counters = needed[rung];
                if (is_count(metric)) counters.insert(counter_for(metric));
            }
        }
    }
    return needed;
}

std::map<std::string, double> by_identity(const std::vector<Site>& sites) {
    std::map<std::string, double> counts;
    for (const Site& site : sites) counts[identity_of(site)] += site.allocations_per_request;
    return counts;
}

/// The sites that allocate more than when the budgets were written; all, if that is not known.
std::vector<Site> suspects(const std::vector<Site>& sites, const LayerBudgets& layer) {
    if (!layer.sites) return sites;
    auto growth = by_identity(sites);
    for (const auto& [identity, count] : *layer.sites) growth[identity] -= count;
    std::vector<Site> grown = sites;
    std::erase_if(grown, [&](const Site& site) { return growth.at(identity_of(site)) < 1e-3; });
    return grown.empty() ? sites : grown;
}

class Gate {
public:
    Gate(const Bench& bench, const Gating& gating, ProfileBudgets& budgets, const Rungs& rungs, Run& run)
        : bench_{bench}, gating_{gating}, budgets_{budgets}, rungs_{rungs}, run_{run} {}

    void check_layer(ServerResult& server) {
        LayerBudgets& layer = budgets_.layers.at(server.name);
        for (auto& [metric, budget] : layer.metrics) {
            if (!is_count(metric) && gating_.update) continue;
            Check check = is_count(metric) ? count(server, metric, budget) : time(server.name, budget);
            check.layer = server.name;
            if (check.status == CheckStatus::over && is_count(metric) &&
                counter_for(metric) == Counter::allocations) {
                if (server.sites.empty()) find_sites(bench_, rungs_[server.name], server);
                check.sites = suspects(server.sites, layer);
            }
            if (check.status == CheckStatus::unmeasured) {
                bench_.note(ProblemCode::not_measured, server.name,
                            fmt::format("{} of {} has a budget and could not be measured: {}.",
                                        name_of(metric), server.name, check.reason));
            }
            run_.checks.push_back(std::move(check));
        }
        // The controls have a handful of sites, so a failure can simply list them all.
        if (gating_.update && server.name == "app" &&
            layer.metrics.contains(Metric::allocations_per_request)) {
            find_sites(bench_, rungs_["app"], server);
            layer.sites = by_identity(server.sites);
        }
    }

private:
    Check count(const ServerResult& server, Metric metric, Budget& budget) {
        const Figure& figure = server.metrics.at(metric);
        const Figure beast =
            budget.needs_beast() ? run_.server("beast")->metrics.at(metric) : Figure{.value = 0};
        const bool needs_same_toolchain = metric == Metric::instructions_per_request && !budget.needs_beast();
        const Facts toolchain = toolchain_facts(bench_.job.result, rungs_["app"].traits.build.compiler);
        if (gating_.update && figure.value && beast.value) {
            budget = Budget::fitting(budget.form, metric, figure, *beast.value);
            if (needs_same_toolchain) budgets_.toolchain = toolchain;
        }
        Check check = check_count(budget, metric, figure, beast);
        const auto difference = first_difference(budgets_.toolchain, toolchain);
        if (needs_same_toolchain && difference && check.value) {
            check.status = CheckStatus::inconclusive;
            check.reason = "not comparable";
            bench_.note(
                ProblemCode::not_comparable, server.name,
                fmt::format(
                    "Its instruction budget is not comparable: {}. Run --update here, or write the budget "
                    "as a step, such as \"beast + 8%\".",
                    *difference));
        }
        return check;
    }

    Check time(const std::string& name, const Budget& budget) {
        Comparison& comparison = run_.comparisons.emplace_back();
        bench_.job.progress.expect(gating_.max_time);
        const Pairing pairing{gating_.max_time, name == "app" ? 4U : 0U, Rule{.cpu_limit = budget.amount}};
        compare_by_pairs(bench_, rungs_["beast"], rungs_[name], pairing, comparison);
        return check_timing(budget, comparison.metrics.at(Metric::cpu_ns_per_request));
    }

    const Bench& bench_;
    const Gating& gating_;
    ProfileBudgets& budgets_;
    const Rungs& rungs_;
    Run& run_;
};

}  // namespace

Run run_gate(const Bench& bench, const Gating& gating, ProfileBudgets& budgets) {
    Run run{.profile = bench.profile.name, .conditions = bench.conditions()};
    if (gating.update) {
        start_budgets(bench.profile, gating, budgets);
        budgets.workload = workload_facts(run.conditions);
        budgets.file = bench.profile.file;
    }
    const auto needed = counters_needed(budgets);
    std::vector<std::string> names;
    names.reserve(needed.size());
    for (const auto& [name, counters] : needed) names.push_back(name);
    const Rungs rungs{bench, names};
    if (const double share = rungs["app"].traits.trouble.share(); share > 0.01) {
        bench.fail(ProblemCode::not_measured, "app",
                   fmt::format("{:.0f}% of app's requests failed or fell back, and doing less work passes "
                               "any budget. Gate it with its faults off.",
                               share * 100));
    }
    for (const Subject& rung : rungs.all()) {
        if (needed.contains(rung.name))
            take_counts(bench, rung, needed.at(rung.name), run.servers.emplace_back(describe(rung)));
    }
    Gate gate{bench, gating, budgets, rungs, run};
    for (ServerResult& server : run.servers) {
        if (budgets.layers.contains(server.name)) gate.check_layer(server);
    }
    add_count_steps(run);
    return run;
}

}  // namespace layerbench
