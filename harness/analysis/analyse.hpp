#pragma once

#include <optional>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

struct Analysis {
    Run run;                        ///< The samples and the rule, with every figure that they give.
    std::vector<Problem> problems;  ///< What must be said beside the figures.
    std::optional<Verdict> verdict;
    std::optional<Calibration> calibration;
};

/// The one place where figures and verdicts are made. It is pure, so a saved run's samples and rule give
/// that run again.
Analysis analyse(const RunSamples& samples, const Rule& rule);

/// Adds a run to the result, whose verdict is that of all its runs together.
void add_analysis(Result& result, Analysis analysis);

}  // namespace layerbench
