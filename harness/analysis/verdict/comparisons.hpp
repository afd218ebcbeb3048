#pragma once

#include <vector>

#include "harness/analysis/verdict/verdict.hpp"
#include "harness/model/result.hpp"

namespace layerbench {

/// Head against base in every timing and count, and the verdict if the rule asks for one. The two servers'
/// counts must have been summarized.
Comparison summarize_pairs(const ComparisonSamples& samples, const ServerResult& base,
                           const ServerResult& head, const Rule& rule);

/// Whether a head's figure is base's times their ratio, and not its own reading. A ladder's rates and
/// latencies are not: a busy host multiplies a control's latency, and hardly moves that of a server that
/// waits.
bool is_scaled_to_base(const Run& run, Metric metric);

/// Gives each server of the run's comparisons its own timings. All the comparisons share one base.
void add_figures_from_pairs(Run& run);

/// Where other readings of CPU per request disagree with the one that is given, or there was little load.
void note_doubts_about_cpu(const Comparison& comparison, std::vector<Problem>& problems);

/// For the rungs whose req/s comes from pairs, since they took no turns.
void note_limited_rungs(const Run& run, std::vector<Problem>& problems);

void note_limited_generator(const Comparison& comparison, std::vector<Problem>& problems);

}  // namespace layerbench
