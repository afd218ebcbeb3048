#pragma once

#include <string>
#include <vector>

#include "harness/model/experiment.hpp"
#include "harness/model/result.hpp"

namespace layerbench {

/// A comparison or a ranking, valid or not, as the journal keeps it.
Experiment experiment_of(const Result& result, const std::string& note);

std::string render_journal(const std::vector<Experiment>& experiments, const std::string& file);

}  // namespace layerbench
