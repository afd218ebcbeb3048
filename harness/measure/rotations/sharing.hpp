#pragma once

#include <functional>

#include "harness/analysis/rotations/shared_state.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Whether base and head cost something quite other `together` than they do alone, which gets a note.
/// `costs_when` measures both again. It fails the run if head has spoilt base for good.
bool must_take_turns(const Subject& base, const Subject& head, RoughCosts together,
                     const std::function<RoughCosts(bool alone)>& costs_when, ProblemLog& problems);

}  // namespace layerbench
