#pragma once

#include "harness/model/rule.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Adds to a comparison's samples what it takes to say why head differs. It takes under 15 s, and
/// never makes the run invalid.
void look_for_cause(Launcher& launcher, const std::vector<Subject>& sides, const Rule& rule,
                    RunSamples& samples, Progress& progress);

}  // namespace layerbench
