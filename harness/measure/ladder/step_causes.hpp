#pragma once

#include "harness/measure/ladder/ladder_subjects.hpp"

// What a ladder's steps are made of. The samples must have their rotations. Neither makes the run invalid for
// want of a tool.
namespace layerbench {

/// Adds the floor's shares of sending, receiving, polling and waking, where perf may sample the kernel.
void sample_kernel_work(Launcher& launcher, const LadderSubjects& subjects, RunSamples& samples,
                        Progress& progress);

/// Adds what it takes to name the functions in each step between two of the user's rungs.
void explain_own_steps(Launcher& launcher, const LadderSubjects& subjects, RunSamples& samples,
                       Progress& progress);

}  // namespace layerbench
