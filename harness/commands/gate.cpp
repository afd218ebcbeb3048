#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/analysis/analyse.hpp"
#include "harness/analysis/gate/budget_checks.hpp"
#include "harness/analysis/gate/budget_fitting.hpp"
#include "harness/analysis/gate/first_budgets.hpp"
#include "harness/commands/job.hpp"
#include "harness/config/budget_file.hpp"
#include "harness/config/link.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/config/values.hpp"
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
        job.declare_rungs(flags);
        flags.text("--budgets", "FILE", budgets, "The budgets (layerbench-budgets.toml)");
        flags.toggle("--update", update, "Write the budgets from this measurement");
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
    const std::vector<Rung> ladder = rungs(protocol, tls, profile.rung_names());
    const auto require = [&](const std::string& rung) {
        if (std::ranges::count(ladder, rung, &Rung::name) > 0) return;
        if (!is_control(rung)) {
            std::vector<std::string> known(ladder.size());
            std::ranges::transform(ladder, known.begin(), &Rung::name);
            throw UsageError{
                fmt::format("{} has budgets for \"{}\", which is no rung of the profile \"{}\". Give it with "
                            "--rung or [[rungs]], or delete it there.{}",
                            file, rung, profile.name, suggest(rung, known))};
        }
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

OnTrial start_update(const Profile& profile, bool with_instructions, ProfileBudgets& budgets) {
    const loadgen::Link link = link_of(profile);
    budgets.file = profile.file;
    budgets.own_rungs = profile.rung_names();
    return start_budgets(rungs(link.protocol, link.tls.has_value(), budgets.own_rungs), !profile.server,
                         with_instructions, budgets.layers);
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

void refit(const Run& run, const OnTrial& on_trial, const Facts& toolchain, ProfileBudgets& budgets) {
    end_trials(run, on_trial, budgets.layers);
    refit_budgets(run, budgets.layers);
    refit_route_budgets(run, budgets.layers[subject_name()], budgets.routes);
    for (const auto& [name, layer] : budgets.layers) {
        for (const auto& [metric, budget] : layer.metrics) {
            if (metric->counting.depends_on_toolchain) budgets.toolchain = toolchain;
        }
    }
}

/// They stay in the file as they are written, and an update measures only one that it starts.
void set_aside_budgets_of_time(Launcher& launcher, const OnTrial& on_trial, ProfileBudgets& budgets) {
    std::vector<std::string> names;
    for (auto& [name, layer] : budgets.layers) {
        const std::vector<Metric> started =
            on_trial.contains(name) ? on_trial.at(name) : std::vector<Metric>{};
        const auto is_of_time = [&](const auto& budget) {
            return !budget.first.has_fitted_budget() && std::ranges::count(started, budget.first) == 0;
        };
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
                  const OnTrial& on_trial, Duration max_time, ProfileBudgets& budgets) {
    Rule rule{.question = Question::budgets, .budgets = budgets.layers, .routes = budgets.routes};
    const Subject& subject = subjects[subject_name()];
    RunSamples samples = count_for_budgets(launcher, subjects, rule, job.progress);
    if (update) {
        set_aside_budgets_of_time(launcher, on_trial, budgets);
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

void note_unbudgeted_rungs(Launcher& launcher, const ProfileBudgets& budgets) {
    for (const std::string& name : launcher.setup().profile.rung_names()) {
        if (!budgets.layers.contains(name))
            launcher.problems().note(
                ProblemCode::no_budget, name,
                "This rung has no budget, so its cost is in the step above it. Give it one with --update.");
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
        const auto on_trial = options.update ? start_update(profile, options.instructions, own) : OnTrial{};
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
        Conditions conditions = conditions_for(launcher.setup(), subjects[subject_name()]);
        conditions.headers =
            conditions_of(profile).headers;  // Budgets hold a hash of them as they were written.
        if (options.update) own.workload = workload_facts(conditions);
        require_same_workload(own, conditions, options.budgets);
        require_own_rungs(profile, conditions.tls, own, options.budgets);
        note_lost_routes(launcher, own);
        note_unbudgeted_rungs(launcher, own);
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
    return {"gate",
            "Check counts and timings against budgets",
            "--update    (then, in CI: layerbench gate)",
            with_options(run_gate),
            {"--update", "--budgets", "--server", "--profile"}};
}

}  // namespace layerbench
