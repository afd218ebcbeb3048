#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/result/result.hpp"

namespace layerbench {

struct Layer {
    std::string name;
    double cpu_ns = 0;
    bool resolved = true;  ///< False for a step that the intervals cannot tell from nothing.
};

/// The steps between a ladder's rungs, bottom first. The application's is left out when the subject
/// is cheaper than the ceiling, or pays for connections that the controls do not.
std::vector<Layer> layers_of(const Run& run);

/// Whether the server closes connections so often that it is doing another job than the controls.
bool reconnects_often(const ServerResult& server);

/// The share of a lone request's time for which the subject waits, beyond what the ceiling does.
std::optional<double> waiting_share(const Run& run);

}  // namespace layerbench
