#include "harness/measure/budgets.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/measure/checks.hpp"
#include "harness/measure/counting.hpp"
#include "harness/measure/pairing.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

std::map<std::string, CounterSet> counters_needed(const Rule& rule) {
    std::map<std::string, CounterSet> needed;
    for (const auto& [name, layer] : rule.budgets) {
        for (const auto& [metric, budget] : layer.metrics) {
            for (const std::string& rung : {name, budget.needs_ceiling() ? ceiling_name() : name}) {
                CounterSet& counters = needed[rung];
                if (metric.is_count()) counters.insert(metric->counting.counter);
            }
        }
    }
    return needed;
}

}  // namespace

std::set<std::string> budgeted_rungs(const Rule& rule) {
    std::set<std::string> names;
    for (const auto& needed : counters_needed(rule)) names.insert(needed.first);
    return names;
}

RunSamples count_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                             Progress& progress) {
    RunSamples samples = empty_samples(launcher.setup(), {});
    const auto needed = counters_needed(rule);
    for (const Subject& rung : subjects.all()) {
        if (needed.contains(rung.name))
            take_counts(launcher, rung, needed.at(rung.name), samples.servers.emplace_back(describe(rung)),
                        progress);
    }
    return samples;
}

void check_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                       Duration max_time, RunSamples& samples, Progress& progress, std::mt19937_64& random) {
    CheckPlan plan{.age = max_time / 8};
    std::set<std::string> names;
    for (const auto& [name, layer] : rule.budgets) {
        for (const auto& [metric, budget] : layer.metrics) {
            if (!metric.is_check()) continue;
            plan.metrics.insert(metric);
            names.insert({name, budget.needs_ceiling() ? ceiling_name() : name});
        }
    }
    plan.brief = std::ranges::none_of(
        plan.metrics, [](Metric metric) { return metric->checking.step == CheckStep::churn; });
    std::vector<CheckedSubject> checked;
    for (ServerSamples& server : samples.servers) {
        if (names.contains(server.name)) checked.push_back({subjects[server.name], server});
    }
    for (unsigned pass = 1; !plan.metrics.empty(); ++pass) {
        progress.stage(fmt::format("checks, pass {}", pass));
        take_pass(launcher, checked, plan, progress, random);
        std::erase_if(plan.metrics, [&](Metric metric) { return metric->checking.passes <= pass; });
    }
}

void time_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule, Duration max_time,
                      RunSamples& samples, Progress& progress, std::mt19937_64& random) {
    const auto ceiling = std::ranges::find(samples.servers, ceiling_name(), &ServerSamples::name);
    if (ceiling == samples.servers.end()) return;
    for (const ServerSamples& server : samples.servers) {
        if (server.name == ceiling->name) continue;
        ComparisonSamples& comparison =
            samples.comparisons.emplace_back(ComparisonSamples{ceiling->name, server.name});
        const Pairing pairing{max_time, server.name == subject_name() ? usual_long_pairs : 0U,
                              voting_for(rule, *ceiling, server), Clock::now() + longest_overrun(max_time)};
        if (!pairing.voting) continue;
        progress.expect(max_time);
        comparison = take_fresh_pairs(launcher, subjects[ceiling->name], subjects[server.name], pairing,
                                      progress, random);
    }
    std::stable_partition(samples.comparisons.begin(), samples.comparisons.end(),
                          [](const ComparisonSamples& each) { return each.plan.has_value(); });
}

}  // namespace layerbench
