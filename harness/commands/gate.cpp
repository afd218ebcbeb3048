#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/analysis/analyse.hpp"
#include "harness/analysis/counts/counts.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"
#include "harness/commands/job.hpp"
#include "harness/config/budget_file.hpp"
#include "harness/config/link.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/measure/gate/budgets.hpp"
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

    void declare(Flags& flags) {
        job.declare_subject(flags);
        flags.text("--budgets", "FILE", budgets, "The budgets (layerbench-budgets.toml)");
        flags.toggle("--update", update, "Write the count budgets from this measurement");
        declare_instructions(flags, instructions, "With --update: start a budget for instructions too");
        max_time.declare(flags, "Longest time to measure each profile's timings");
        job.declare_strict(flags);
    }
};

bool has_budgets(const ProfileBudgets& profile) {
    const auto has_any = [](const auto& layer) { return !layer.second.metrics.empty(); };
    return std::ranges::any_of(profile.layers, has_any) || std::ranges::any_of(profile.routes, has_any);
}

/// With no --profile, the gate runs the profiles that have budgets. A first update runs all of the project's.
std::vector<Profile> profiles_to_run(JobOptions options, const std::vector<ProfileBudgets>& budgets,
                                     bool update) {
    if (options.selection.profiles.empty() && budgets.empty() && update && !options.selection.path) {
        options.selection.profiles = project_profile_names();
    } else if (options.selection.profiles.empty()) {
        for (const ProfileBudgets& each : budgets)
            options.selection.profiles.push_back(each.file ? fs::absolute(*each.file).string() : each.name);
    }
    return options.checked_profiles();
}

ProfileBudgets budgets_for(const Profile& profile, const std::vector<ProfileBudgets>& budgets) {
    const auto found = std::ranges::find(budgets, profile.name, &ProfileBudgets::name);
    return found == budgets.end() ? ProfileBudgets{.name = profile.name} : *found;
}

void require_same_workload(const ProfileBudgets& budgets, const Conditions& now, const std::string& file) {
    const auto difference = first_difference(budgets.workload, workload_facts(now));
    if (!difference) return;
    throw UsageError{
        fmt::format("the profile \"{}\" has changed since {} was written: {}. Change it back, or accept it "
                    "with --update.",
                    budgets.name, file, *difference)};
}

/// A gate never passes for want of something to compare.
void require_match(const std::vector<Profile>& profiles, const std::vector<ProfileBudgets>& budgets,
                   const std::string& file) {
    for (const Profile& profile : profiles) {
        ProfileBudgets own = budgets_for(profile, budgets);
        if (!has_budgets(own)) {
            throw UsageError{fmt::format(
                "{} has no budgets for the profile \"{}\". Write them with --update.", file, profile.name)};
        }
        own.workload.erase(transport_key);
        require_same_workload(own, conditions_of(profile), file);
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

/// Each protocol has a ladder of its own.
void require_own_rungs(const Profile& profile, bool tls, const ProfileBudgets& budgets,
                       const std::string& file) {
    const ProtocolKind protocol = profile.load.connection.protocol;
    const std::vector<Rung> ladder = rungs(protocol, tls);
    const auto require = [&](const std::string& rung) {
        if (std::ranges::count(ladder, rung, &Rung::name) > 0) return;
        throw UsageError{fmt::format(
            "{} names {} for the profile \"{}\", which speaks {}{}. That ladder has no such rung, "
            "and its ceiling is {}: edit the file.",
            file, rung, profile.name, title_of(protocol), tls ? "" : " without TLS", ceiling_name(protocol))};
    };
    for (const auto* layers : {&budgets.layers, &budgets.routes}) {
        for (const auto& [name, layer] : *layers) {
            if (layers == &budgets.layers) require(name);
            for (const auto& [metric, budget] : layer.metrics) {
                if (budget.needs_ceiling()) require(budget.ceiling_rung());
            }
        }
    }
}

/// Readies a profile's budgets for an update. A first set is the subject's, and where that is the bundled
/// application, every rung's counts. Returns the metrics that it put on trial.
std::vector<Metric> start_update(const Profile& profile, bool with_instructions, ProfileBudgets& budgets) {
    const bool has_counts = std::ranges::any_of(budgets.layers, [](const auto& layer) {
        return std::ranges::any_of(layer.second.metrics,
                                   [](const auto& budget) { return budget.first.is_count(); });
    });
    const loadgen::Link link = link_of(profile);
    for (const Rung& rung : rungs(link.protocol, link.tls.has_value())) {
        if (has_counts || (rung.role != RungRole::subject && profile.server)) continue;
        for (const Metric metric : Metric::all()) {
            if (metric.is_count() && metric->votes == Votes::always)
                budgets.layers[rung.name].metrics[metric] = {};
        }
    }
    std::vector<Metric> on_trial;
    if (!has_counts) {
        for (const Metric metric :
             {Metric::loaded_allocations_per_request, Metric::resident_bytes,
              Metric::resident_bytes_per_connection, Metric::allocations_per_connection}) {
            if (budgets.layers[subject_name()].metrics.try_emplace(metric).second) on_trial.push_back(metric);
        }
    }
    if (with_instructions)
        budgets.layers[subject_name()].metrics.insert(
            {Metric::instructions_per_request,
             {.form = BudgetForm::factor,
              .ceiling = runs_on_http2(link.protocol) ? ceiling_name(link.protocol) : ""}});
    budgets.file = profile.file;
    return on_trial;
}

/// Empty if it can be gated.
std::string objection_to_failures(const Subject& subject) {
    const double share = subject.traits.failures.share();
    if (share <= 0.01) return {};
    return fmt::format(
        "{:.0f}% of {}'s requests failed or fell back, and doing less work passes any "
        "budget. Gate it with its faults off.",
        share * 100, subject.name);
}

/// Of the metrics on trial, it keeps those that are steady.
void refit(const Run& run, const std::vector<Metric>& on_trial, const Facts& toolchain,
           ProfileBudgets& budgets) {
    const ServerResult* subject = run.server(subject_name());
    std::map<Metric, Budget>& own = budgets.layers[subject_name()].metrics;
    for (const Metric metric : on_trial) {
        if (!is_steady_enough_for_a_budget(metric, budgeted_figure(run, subject_name(), metric)))
            own.erase(metric);
    }
    if (own.contains(Metric::allocations_per_request) && contradiction_under_load(subject->metrics) > 0)
        own.try_emplace(Metric::loaded_allocations_per_request);
    refit_budgets(run, budgets.layers);
    refit_route_budgets(run, budgets.layers[subject_name()], budgets.routes);
    for (const auto& [name, layer] : budgets.layers) {
        for (const auto& [metric, budget] : layer.metrics) {
            if (metric->counting.depends_on_toolchain) budgets.toolchain = toolchain;
        }
    }
}

/// They stay in the file as they are written, and an update does not measure them.
void set_aside_budgets_of_time(Launcher& launcher, ProfileBudgets& budgets) {
    const auto is_of_time = [](const auto& budget) { return !budget.first.has_fitted_budget(); };
    std::vector<std::string> names;
    for (auto& [name, layer] : budgets.layers) {
        for (const auto& budget : layer.metrics) {
            if (is_of_time(budget)) names.push_back(fmt::format("{}'s {}", name, budget.first->key));
        }
        std::erase_if(layer.metrics, is_of_time);
    }
    if (names.empty()) return;
    launcher.problems().note(
        ProblemCode::adjusted, {},
        fmt::format(
            "--update neither changes nor checks a budget of time: {}. Run the gate without it for that.",
            fmt::join(names, ", ")));
}

/// Measures what one profile's budgets need, and checks them. An update first refits them to the measurement.
void gate_profile(Job& job, Launcher& launcher, const LadderSubjects& subjects, bool update,
                  const std::vector<Metric>& on_trial, Duration max_time, ProfileBudgets& budgets) {
    Rule rule{.question = Question::budgets, .budgets = budgets.layers, .routes = budgets.routes};
    const Subject& subject = subjects[subject_name()];
    RunSamples samples = count_for_budgets(launcher, subjects, rule, job.progress);
    if (update) {
        set_aside_budgets_of_time(launcher, budgets);
        rule.budgets = budgets.layers;
    }
    check_for_budgets(launcher, subjects, rule, max_time, samples, job.progress, job.random);
    time_for_budgets(launcher, subjects, rule, max_time, samples, job.progress, job.random);

    const Facts toolchain = toolchain_facts(job.result.host, job.result.toolchain, subject.traits.build);
    if (update) {
        recount_for_update(launcher, subjects, samples, job.progress);
        refit(analyse(samples, {}).run, on_trial, toolchain, budgets);
        rule.budgets = budgets.layers;
        rule.routes = budgets.routes;
    }
    Facts recorded = budgets.toolchain;
    Facts cpu;
    cpu.insert(recorded.extract("cpu"));
    rule.toolchain_change = first_difference(recorded, toolchain).value_or("");
    rule.cpu_change = first_difference(cpu, toolchain).value_or("");
    if (!update) recount_failures(launcher, subjects, rule, samples, job.progress);
    job.add(samples, rule);
}

void note_lost_routes(Launcher& launcher, const ProfileBudgets& budgets) {
    for (const auto& [name, route] : budgets.routes) {
        if (std::ranges::count(launcher.setup().profile.requests, name, &RouteSpec::name) > 0) continue;
        launcher.problems().note(
            ProblemCode::adjusted, {},
            fmt::format("The mix has no route \"{}\", so its budgets were not checked. Delete their table.",
                        name));
    }
}

void note_unbudgeted(const std::vector<ProfileBudgets>& budgets, const std::vector<Profile>& measured,
                     std::vector<Problem>& problems) {
    std::vector<std::string> names = project_profile_names();
    std::erase_if(names, [&](const std::string& name) {
        return std::ranges::count(measured, name, &Profile::name) > 0 ||
               has_budgets(budgets_for({.name = name}, budgets));
    });
    if (names.empty()) return;
    problems.push_back(
        {.code = ProblemCode::no_budget,
         .message = fmt::format("These profiles of {} have no budget, and were not measured: {}. Add one "
                                "with: layerbench gate --update --profile {}",
                                project_file, fmt::join(names, ", "), shell_quote(names.front()))});
}

ExitCode run_gate(const GateOptions& options) {
    const bool exists = fs::exists(options.budgets);
    if (!exists && !options.update)
        throw UsageError{options.budgets + " does not exist. Write it with: layerbench gate --update"};
    const std::string text = exists ? read_text_input(options.budgets, max_toml_mib) : "";
    const auto budgets = parse_budgets(text, options.budgets);
    const auto profiles = profiles_to_run(options.job, budgets, options.update);
    options.update ? require_writable(options.budgets) : require_match(profiles, budgets, options.budgets);
    for (const Profile& profile : profiles)
        require_own_rungs(profile, true, budgets_for(profile, budgets), options.budgets);
    const Duration max_time = options.max_time.parse(1s);

    // A first update takes profiles that nobody named, and one may be there to inject faults.
    const bool may_skip = budgets.empty() && options.job.selection.profiles.empty();
    std::vector<ProfileBudgets> measured;
    const auto measure = [&](Job& job, Launcher& launcher) {
        const Profile& profile = launcher.setup().profile;
        if (measured.empty()) note_unbudgeted(budgets, profiles, job.result.problems);
        ProfileBudgets own = budgets_for(profile, budgets);
        const auto on_trial =
            options.update ? start_update(profile, options.instructions, own) : std::vector<Metric>{};
        const LadderSubjects subjects{launcher, examined_subject(launcher, job.progress),
                                      budgeted_rungs({.budgets = own.layers, .routes = own.routes})};
        if (const std::string objection = objection_to_failures(subjects[subject_name()]);
            !objection.empty()) {
            if (measured.empty() || !may_skip)
                launcher.problems().fail(ProblemCode::not_measured, subject_name(), objection);
            job.result.problems.push_back(
                {.code = ProblemCode::no_budget,
                 .message = fmt::format("The profile {} got no budget. {}", profile.name, objection)});
            return;
        }
        const Conditions conditions = conditions_for(launcher.setup(), subjects[subject_name()]);
        if (options.update) own.workload = workload_facts(conditions);
        require_same_workload(own, conditions, options.budgets);
        require_own_rungs(profile, conditions.tls, own, options.budgets);
        note_lost_routes(launcher, own);
        gate_profile(job, launcher, subjects, options.update, on_trial, max_time, own);
        measured.push_back(std::move(own));
    };
    note_input(options.budgets);
    const Result result = run_on_each("gate", options.job, profiles, measure, [&](const Result& found) {
        if (options.update && found.valid)
            write_atomically(options.budgets, with_budgets(text, options.budgets, measured));
    });
    if (options.update && result.valid)
        print(printable(fmt::format("Wrote {}. Commit it.\n", options.budgets)));
    return exit_code_of(result);
}

}  // namespace

Command gate_command() {
    return {"gate", "Check counts and timings against budgets", "--update    (then, in CI: layerbench gate)",
            with_options(run_gate)};
}

}  // namespace layerbench
