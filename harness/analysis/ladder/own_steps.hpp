#pragma once

#include "harness/model/result.hpp"
#include "harness/model/rungs.hpp"

// What is said of the user's own steps, besides their CPU time.
namespace layerbench {

/// The counts and the memory that a rung adds to the one below it.
Figures figures_of_step(const Run& run, const Rung& rung);

/// The rung as head, and the one below it as base.
RunSamples step_as_comparison(const RunSamples& ladder, const Rung& rung);

/// For such a comparison. Any step that can be told from nothing counts as a change.
Rule rule_for_steps();

/// The functions that make a step up, if they were looked for.
std::optional<Why> why_of_step(const Run& run, const Rung& rung);

/// Notes each own rung whose reply is so much longer or shorter than the subject's that it shows in a step.
void note_reply_sizes(const Run& run, std::vector<Problem>& problems);

}  // namespace layerbench
