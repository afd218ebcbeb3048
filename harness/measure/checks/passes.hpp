#pragma once

#include <random>
#include <vector>

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// A brief pass of the checks, for the figures that the ladder's and a sweep's tables show.
void take_table_figures(Launcher& launcher, const std::vector<const Subject*>& subjects, RunSamples& samples,
                        Progress& progress, std::mt19937_64& random);

/// Reads their memory until that has been done in enough processes to say how far two differ.
void weigh_subjects(Launcher& launcher, const std::vector<const Subject*>& subjects, RunSamples& samples,
                    Progress& progress, std::mt19937_64& random);

/// One pass of the checks `clients` and `scaling`, for the ladder to show.
void take_client_figures(Launcher& launcher, const Subject& subject, const Subject& ceiling,
                         RunSamples& samples, Progress& progress, std::mt19937_64& random);

/// Adds how many connections each of two examined sides serves at once, if either serves fewer than were
/// asked for.
void keep_connections_held(const Setup& setup, const Subject& base, const Subject& head, RunSamples& samples);

}  // namespace layerbench
