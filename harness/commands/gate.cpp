#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/analysis/verdict.hpp"
#include "harness/commands/job.hpp"
#include "harness/gate/gate.hpp"
#include "harness/model/escaping.hpp"
#include "harness/profile/settings.hpp"
#include "harness/profile/toml_table.hpp"
#include "harness/profile/values.hpp"

namespace layerbench {
namespace {

bool has_budgets(const ProfileBudgets& profile) {
    return std::ranges::any_of(profile.layers,
                               [](const auto& layer) { return !layer.second.metrics.empty(); });
}

/// With no --profile, the gate runs the profiles that have budgets.
std::vector<Profile> profiles_to_run(Options options, const std::vector<ProfileBudgets>& budgets) {
    if (options.selection.profiles.empty()) {
        for (const ProfileBudgets& each : budgets)
            options.selection.profiles.push_back(each.file ? fs::absolute(*each.file).string() : each.name);
    }
    return checked_profiles(options);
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

Verdict verdict_of(const Result& result) {
    std::vector<Verdict> verdicts;
    for (const Run& run : result.runs) {
        for (const Check& check : run.checks) {
            verdicts.push_back(check.status == CheckStatus::over           ? Verdict::worse
                               : check.status == CheckStatus::inconclusive ? Verdict::inconclusive
                                                                           : Verdict::same);
        }
    }
    return combine(verdicts);
}

}  // namespace

ExitCode gate_command(const Options& options) {
    const bool exists = fs::exists(options.budgets);
    if (!exists && !options.update)
        throw UsageError{options.budgets + " does not exist. Write it with: layerbench gate --update"};
    const std::string text = exists ? read_text_input(options.budgets, max_toml_mib) : "";
    const auto budgets = parse_budgets(text, options.budgets);
    const auto profiles = profiles_to_run(options, budgets);
    options.update ? require_writable(options.budgets) : require_match(profiles, budgets, options.budgets);
    const Gating gating{.update = options.update,
                        .instructions = options.instructions,
                        .max_time = parse_option("--max-time", [&] {
                            return parse_duration(options.max_time, 1s, longest_time);
                        })};

    std::vector<ProfileBudgets> measured;
    const Result result = run_job("gate", options, profiles, [&](Job& job) {
        for (const Profile& profile : profiles) {
            ProfileBudgets& own = measured.emplace_back(budgets_for(profile, budgets));
            job.result.runs.push_back(run_gate(Bench{profile, job}, gating, own));
        }
        job.result.verdict = verdict_of(job.result);
    });
    if (options.update && result.valid) {
        write_atomically(options.budgets, with_budgets(text, options.budgets, measured));
        print(printable(fmt::format("Wrote {}. Commit it.\n", options.budgets)));
    }
    return exit_code_of(result, options.strict);
}

}  // namespace layerbench
