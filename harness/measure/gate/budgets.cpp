#include "harness/measure/gate/budgets.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/counts/attribution.hpp"
#include "harness/analysis/gate/budget_checks.hpp"
#include "harness/analysis/verdict/comparisons.hpp"
#include "harness/measure/counts/counting.hpp"
#include "harness/measure/rotations/settling.hpp"
#include "harness/model/rungs.hpp"
#include "harness/system/busy_cpus.hpp"

namespace layerbench {
namespace {

std::map<std::string, CounterSet> counters_needed(const Rule& rule) {
    std::map<std::string, CounterSet> needed;
    const auto add = [&](const std::string& name, const LayerBudgets& layer) {
        for (const auto& [metric, budget] : layer.metrics) {
            for (const std::string& rung : {name, budget.needs_ceiling() ? budget.ceiling_rung() : name}) {
                CounterSet& counters = needed[rung];
                if (metric.is_count()) counters.insert(metric->counting.counter);
            }
        }
    };
    for (const auto& [name, layer] : rule.budgets) add(name, layer);
    for (const auto& [route, layer] : rule.routes) add(subject_name(), layer);
    return needed;
}

/// The controls have no timers, and their call sites matter only once they fail.
CountPlan count_plan_for(const std::string& rung) {
    return is_control(rung) ? CountPlan{} : CountPlan{Patience::thorough, true};
}

/// Whether the runs so far agree on what the counter is budgeted for.
bool is_steady(const ServerSamples& server, Counter counter) {
    const Run run = analyse({.servers = {server}}, {}).run;
    return std::ranges::none_of(run.servers[0].metrics, [&](const auto& named) {
        return named.first->counting.counter == counter && !named.first->detail &&
               named.second.steady == false;
    });
}

bool is_certainly_over(const BudgetCheck& check, const ServerResult& found) {
    if (check.grown.empty())
        return found.metrics.at(check.metric).steady == true && !check.metric->counting.varies_between_runs;
    return std::ranges::any_of(check.grown, [&](const GrownPart& part) {
        return found.parts.at(check.metric).at(part.name).steady == true && !goes_by_scheduling(part.name);
    });
}

std::size_t recounts_for(const BudgetCheck& failed, const ServerResult& found) {
    if (!is_certainly_over(failed, found)) return 2;
    return calls_for_sites(failed) && found.sites.empty() ? 1 : 0;
}

}  // namespace

std::set<std::string> budgeted_rungs(const Rule& rule) {
    std::set<std::string> names;
    for (const auto& needed : counters_needed(rule)) names.insert(needed.first);
    return names;
}

RunSamples count_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                             Progress& progress) {
    RunSamples samples = empty_samples(launcher.setup(), {&subjects[subject_name()]});
    samples.servers.clear();
    samples.conditions.own_rungs = launcher.setup().profile.rung_names();
    const auto needed = counters_needed(rule);
    for (const Subject& rung : subjects.all()) {
        if (needed.contains(rung.name))
            take_counts(launcher, rung, needed.at(rung.name), samples.servers.emplace_back(describe(rung)),
                        progress, count_plan_for(rung.name));
    }
    return samples;
}

void recount_for_update(Launcher& launcher, const LadderSubjects& subjects, RunSamples& samples,
                        Progress& progress) {
    for (ServerSamples& server : samples.servers) {
        const Subject& rung = subjects[server.name];
        for (const auto& [counter, first] : server.counts) {
            if (!first.unavailable.empty()) continue;
            // valgrind runs one thread at a time, so a steady count of instructions is the same in any run.
            const unsigned least = !is_control(rung.name) && counter != Counter::instructions ? 3 : 1;
            for (unsigned run = 2; run <= least || (run <= 5 && !is_steady(server, counter)); ++run) {
                // Threads meet in another order on a busy host, and CI's hosts are busy.
                const BusyCpus neighbour{run == 3 && rung.traits.threads > 1 ? launcher.setup().cpus.server
                                                                             : std::vector<int>{}};
                if (!recount(launcher, rung, counter, server, progress, count_plan_for(rung.name))) break;
            }
        }
    }
}

void recount_failures(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                      RunSamples& samples, Progress& progress) {
    const Run run = analyse(samples, rule).run;
    for (const BudgetCheck& check : run.checks) {
        if (check.status != CheckStatus::over || !check.metric.is_count()) continue;
        const Run of_route = run_of_route(run, check.request);
        const ServerResult& found = *(check.request.empty() ? run : of_route).server(check.layer);
        ServerSamples& server = *std::ranges::find(samples.servers, check.layer, &ServerSamples::name);
        const Counter counter = check.metric->counting.counter;
        const std::size_t wanted = recounts_for(check, found);
        CountPlan plan = count_plan_for(check.layer);
        plan.with_sites = true;
        while (server.recounts[counter].size() < wanted &&
               recount(launcher, subjects[check.layer], counter, server, progress, plan))
            continue;
    }
}

void check_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                       Duration max_time, RunSamples& samples, Progress& progress, std::mt19937_64& random) {
    CheckPlan plan{.age = usual_age(max_time)};
    std::set<std::string> names;
    for (const auto& [name, layer] : rule.budgets) {
        for (const auto& [metric, budget] : layer.metrics) {
            if (!metric.is_check()) continue;
            plan.metrics.insert(metric);
            names.insert({name, budget.needs_ceiling() ? budget.ceiling_rung() : name});
        }
    }
    plan.brief = std::ranges::none_of(
        plan.metrics, [](Metric metric) { return metric->checking.step == CheckStep::churn; });
    std::vector<const Subject*> checked;
    for (const ServerSamples& server : samples.servers) {
        if (names.contains(server.name)) checked.push_back(&subjects[server.name]);
    }
    if (checked.empty()) return;
    Rotator rotator{launcher, checked, samples, progress, random};
    for (unsigned pass = 1; !plan.metrics.empty(); ++pass) {
        progress.stage(fmt::format("checks, pass {}", pass));
        rotator.take_checks(plan);
        rotator.mark_unread(plan.metrics, "nothing read it");
        std::erase_if(plan.metrics, [&](Metric metric) { return metric->checking.passes <= pass; });
    }
}

void time_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule, Duration max_time,
                      RunSamples& samples, Progress& progress, std::mt19937_64& random) {
    const std::string& ceiling = ceiling_name(samples.conditions.protocol);
    const bool has_ceiling = std::ranges::count(samples.servers, ceiling, &ServerSamples::name) > 0;
    std::set<std::string> names;
    std::vector<ComparisonSamples> untimed;
    for (const ServerSamples& server : samples.servers) {
        const std::string base =
            rule.budgets.contains(server.name) ? rule.budgets.at(server.name).timed_against() : "";
        if (!base.empty()) {
            samples.comparisons.push_back({base, server.name});
            names.insert({base, server.name});
        } else if (has_ceiling && server.name != ceiling) {
            untimed.push_back({ceiling, server.name});
        }
    }
    samples.comparisons.insert(samples.comparisons.end(), untimed.begin(), untimed.end());
    if (names.empty()) return;
    std::vector<const Subject*> timed;
    timed.reserve(names.size());
    for (const std::string& name : names) timed.push_back(&subjects[name]);
    Rotator rotator{launcher, timed, samples, progress, random};
    Settling settling{rotator, samples, rule, {Clock::now(), max_time}, launcher.problems(), progress};
    settling.take_first_look();
    settling.settle();
}

}  // namespace layerbench
