#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "harness/analysis/analyse.hpp"
#include "harness/analysis/budget_checks.hpp"
#include "harness/analysis/sites.hpp"
#include "harness/commands/job.hpp"
#include "harness/config/budget_file.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/measure/budgets.hpp"
#include "harness/measure/counting.hpp"
#include "harness/model/escaping.hpp"
#include "harness/model/rungs.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

struct GateOptions {
    JobOptions job;
    std::string budgets = "layerbench-budgets.toml";
    bool update = false;
    bool instructions = false;
    MaxTimeFlag max_time;
    bool strict = false;

    void declare(Flags& flags) {
        job.declare_subject(flags);
        flags.text("--budgets", "FILE", budgets, "The budgets (layerbench-budgets.toml)");
        flags.toggle("--update", update, "Write the count budgets from this measurement");
        declare_instructions(flags, instructions, "With --update: start a budget for instructions too");
        max_time.declare(flags, "Longest time to measure each timing budget");
        declare_strict(flags, strict);
    }
};

bool has_budgets(const ProfileBudgets& profile) {
    return std::ranges::any_of(profile.layers,
                               [](const auto& layer) { return !layer.second.metrics.empty(); });
}

/// With no --profile, the gate runs the profiles that have budgets.
std::vector<Profile> profiles_to_run(JobOptions options, const std::vector<ProfileBudgets>& budgets) {
    if (options.selection.profiles.empty()) {
        for (const ProfileBudgets& each : budgets)
            options.selection.profiles.push_back(each.file ? fs::absolute(*each.file).string() : each.name);
    }
    return options.checked_profiles();
}

ProfileBudgets budgets_for(const Profile& profile, const std::vector<ProfileBudgets>& budgets) {
    const auto found = std::ranges::find(budgets, profile.name, &ProfileBudgets::name);
    return found == budgets.end() ? ProfileBudgets{.name = profile.name} : *found;
}

/// A gate never passes for want of something to compare.
void require_match(const std::vector<Profile>& profiles, const std::vector<ProfileBudgets>& budgets,
                   const std::string& file) {
    for (const Profile& profile : profiles) {
        const ProfileBudgets own = budgets_for(profile, budgets);
        if (!has_budgets(own)) {
            throw UsageError{fmt::format(
                "{} has no budgets for the profile \"{}\". Write them with --update.", file, profile.name)};
        }
        if (const auto difference = first_difference(own.workload, workload_facts(conditions_of(profile)))) {
            throw UsageError{
                fmt::format("the profile \"{}\" has changed since {} was written: {}. Change it back, or "
                            "accept it with --update.",
                            profile.name, file, *difference)};
        }
    }
    for (const ProfileBudgets& each : budgets) {
        if (has_budgets(each) && std::ranges::count(profiles, each.name, &Profile::name) == 0) {
            throw UsageError{
                fmt::format("{} has budgets for the profile \"{}\", which this run leaves out. Add it, or "
                            "drop --profile.",
                            file, each.name)};
        }
    }
}

/// Readies a profile's budgets for an update. A first set is the subject's, and where that is the bundled
/// application, every rung's counts. Returns the checks' metrics that it put on trial.
std::vector<Metric> start_update(const Profile& profile, bool with_instructions, ProfileBudgets& budgets) {
    const bool has_counts = std::ranges::any_of(budgets.layers, [](const auto& layer) {
        return std::ranges::any_of(layer.second.metrics,
                                   [](const auto& budget) { return budget.first.is_count(); });
    });
    for (const Rung& rung : rungs()) {
        if (has_counts || (rung.role != RungRole::subject && profile.server)) continue;
        for (const Metric metric : Metric::all()) {
            if (metric.is_count() && metric->votes == Votes::always)
                budgets.layers[rung.name].metrics[metric] = {};
        }
    }
    std::vector<Metric> on_trial;
    if (!has_counts) {
        for (const Metric metric : {Metric::resident_bytes, Metric::resident_bytes_per_connection,
                                    Metric::allocations_per_connection}) {
            if (budgets.layers[subject_name()].metrics.try_emplace(metric).second) on_trial.push_back(metric);
        }
    }
    if (with_instructions)
        budgets.layers[subject_name()].metrics.insert(
            {Metric::instructions_per_request, {BudgetForm::factor}});
    budgets.workload = workload_facts(conditions_of(profile));
    budgets.file = profile.file;
    return on_trial;
}

void refuse_failing_subject(const Subject& subject, const ProblemLog& problems) {
    const double share = subject.traits.failures.share();
    if (share <= 0.01) return;
    problems.fail(ProblemCode::not_measured, subject.name,
                  fmt::format("{:.0f}% of {}'s requests failed or fell back, and doing less work passes any "
                              "budget. Gate it with its faults off.",
                              share * 100, subject.name));
}

/// Measures what one profile's budgets need, and checks them. An update first refits them to the measurement.
/// Of the metrics on trial, it keeps those that are steady.
void gate_profile(Job& job, Launcher& launcher, bool update, const std::vector<Metric>& on_trial,
                  Duration max_time, ProfileBudgets& budgets) {
    Rule rule{.question = Question::budgets, .budgets = budgets.layers};
    const LadderSubjects subjects{launcher, budgeted_rungs(rule), job.progress};
    const Subject& subject = subjects[subject_name()];
    refuse_failing_subject(subject, launcher.problems());
    RunSamples samples = count_for_budgets(launcher, subjects, rule, job.progress);
    if (update) {
        // Timing budgets stay in the file as they are written, and are not measured.
        for (auto& [name, layer] : budgets.layers)
            std::erase_if(layer.metrics,
                          [](const auto& budget) { return !budget.first.has_fitted_budget(); });
        rule.budgets = budgets.layers;
    }
    check_for_budgets(launcher, subjects, rule, max_time, samples, job.progress, job.random);
    time_for_budgets(launcher, subjects, rule, max_time, samples, job.progress, job.random);
    const auto traced_sites = [&](const std::string& name) -> const std::vector<Site>& {
        ServerSamples& server = *std::ranges::find(samples.servers, name, &ServerSamples::name);
        if (server.sites.empty()) find_sites(launcher, subjects[name], server, job.progress);
        return server.sites;
    };

    const Facts toolchain =
        toolchain_facts(job.result.host, job.result.toolchain, subject.traits.build.compiler);
    if (update) {
        const Run run = analyse(samples, {}).run;
        for (const Metric metric : on_trial) {
            if (!is_steady_enough_for_a_budget(metric, run.server(subject.name)->metrics.at(metric)))
                budgets.layers[subject.name].metrics.erase(metric);
        }
        refit_budgets(run, budgets.layers);
        for (auto& [name, layer] : budgets.layers) {
            for (const auto& [metric, budget] : layer.metrics) {
                if (is_bound_to_toolchain(metric, budget)) budgets.toolchain = toolchain;
            }
            // The controls have a handful of sites, so a failure can simply list them all.
            if (name == subject.name && layer.metrics.contains(Metric::allocations_per_request))
                layer.sites = allocations_by_identity(traced_sites(name));
        }
        rule.budgets = budgets.layers;
    }
    rule.toolchain_change = first_difference(budgets.toolchain, toolchain).value_or("");
    for (const Check& check : analyse(samples, rule).run.checks) {
        if (calls_for_sites(check)) traced_sites(check.layer);
    }
    job.add(samples, rule);
}

ExitCode run_gate(const GateOptions& options) {
    const bool exists = fs::exists(options.budgets);
    if (!exists && !options.update)
        throw UsageError{options.budgets + " does not exist. Write it with: layerbench gate --update"};
    const std::string text = exists ? read_text_input(options.budgets, max_toml_mib) : "";
    const auto budgets = parse_budgets(text, options.budgets);
    const auto profiles = profiles_to_run(options.job, budgets);
    options.update ? require_writable(options.budgets) : require_match(profiles, budgets, options.budgets);
    const Duration max_time = options.max_time.parse(1s);

    std::vector<ProfileBudgets> measured;
    const Result result = run_on_each("gate", options.job, profiles, [&](Job& job, Launcher& launcher) {
        const Profile& profile = launcher.setup().profile;
        ProfileBudgets& own = measured.emplace_back(budgets_for(profile, budgets));
        const auto on_trial =
            options.update ? start_update(profile, options.instructions, own) : std::vector<Metric>{};
        gate_profile(job, launcher, options.update, on_trial, max_time, own);
    });
    if (options.update && result.valid) {
        write_atomically(options.budgets, with_budgets(text, options.budgets, measured));
        print(printable(fmt::format("Wrote {}. Commit it.\n", options.budgets)));
    }
    return exit_code_of(result, options.strict);
}

}  // namespace

Command gate_command() {
    return {"gate", "Check counts and timings against budgets", "--update    (then, in CI: layerbench gate)",
            with_options(run_gate)};
}

}  // namespace layerbench
