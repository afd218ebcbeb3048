#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/analysis/statistics.hpp"
#include "harness/analysis/verdict/confidence.hpp"
#include "harness/model/result.hpp"

// What rotations say of a timing.
namespace layerbench {

/// One timing of the whole load, or of one route of a mix.
struct Timing {
    Metric metric;
    std::optional<std::size_t> route;
};

/// For each rotation, the logarithm of head ÷ base. Nothing for one in which they have no readings. Where
/// the sides were linked in several ways, there is one for each layout.
std::vector<std::optional<Estimate>> log_ratios(const Run& run, const ServerSamples& base,
                                                const ServerSamples& head, Timing timing);

/// The ratio over all the rotations, with its interval at `z` deviations.
Contrast contrast_of_rotations(const std::vector<std::optional<Estimate>>& logs, Metric metric,
                               const RotationPlan& plan, double z);

/// Head against base in each timing that the rotations read. Of the whole load, also those that they missed,
/// with the reason.
Contrasts timing_contrasts(const Run& run, const ServerSamples& base, const ServerSamples& head,
                           std::optional<std::size_t> route, Deviations z);

/// What head saved in CPU during a long life, as logarithms of base ÷ head.
struct OldAge {
    double in_all = 0;  ///< With the pauses between slices, and the shutdown.
    double in_typical_slice = 0;
};

/// Nothing if no pair grew old.
std::optional<OldAge> gains_in_old_age(const ServerSamples& base, const ServerSamples& head);

/// Whether the generator, and not the server, was the limit in most of its slices.
bool is_client_bound(const ServerSamples& server);

/// Gives each server and its routes their timings. The run's comparisons share one base, and must have their
/// contrasts.
void add_figures_from_rotations(Run& run);

/// For servers that the generator held back, or that could not serve a fixed rate.
void note_limits_of_load(const Run& run, std::vector<Problem>& problems);

}  // namespace layerbench
