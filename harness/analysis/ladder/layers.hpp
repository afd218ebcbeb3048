#pragma once

#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

/// The steps between a ladder's rungs, bottom first. One of the user's is left out where only one of its two
/// rungs pays for connections.
std::vector<Layer> layers_of(const Run& run);

/// Whether the server closes connections so often that it is doing another job than the controls.
bool reconnects_often(const ServerSamples& server);

/// Notes a subject whose layer cost is hidden by new connections, or is not where its time goes.
void note_what_cpu_misses(const Run& run, std::vector<Problem>& problems);

/// A rung that does all that the ceiling does, and more, and yet is clearly cheaper.
std::optional<std::string> rung_under_ceiling(const Run& run);

void note_beaten_ceiling(const Run& run, std::vector<Problem>& problems);

}  // namespace layerbench
