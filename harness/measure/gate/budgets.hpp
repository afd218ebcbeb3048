#pragma once

#include <random>

#include "harness/measure/ladder/ladder_subjects.hpp"
#include "harness/model/rule.hpp"

// Measuring what a gate's budgets need, and no more.
namespace layerbench {

/// The rungs that have a budget, or that one refers to.
std::set<std::string> budgeted_rungs(const Rule& rule);

RunSamples count_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                             Progress& progress);

/// Counts in more processes, so that a budget's tolerance can come from the spread between whole runs.
void recount_for_update(Launcher& launcher, const LadderSubjects& subjects, RunSamples& samples,
                        Progress& progress);

/// Counts again what is over its budget and might be so by chance, or has no call sites to explain it.
void recount_failures(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                      RunSamples& samples, Progress& progress);

/// Adds each rung's comparison with the ceiling. One with a budget for a timing is compared with the rung
/// that this names, in rotations of up to `max_time`.
void time_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule, Duration max_time,
                      RunSamples& samples, Progress& progress, std::mt19937_64& random);

/// Adds the passes that budgets for memory, connections and the other checks need.
void check_for_budgets(Launcher& launcher, const LadderSubjects& subjects, const Rule& rule,
                       Duration max_time, RunSamples& samples, Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
