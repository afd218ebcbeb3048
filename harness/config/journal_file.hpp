#pragma once

#include <string>
#include <vector>

#include "harness/model/experiment.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

/// Oldest first. A journal that does not exist yet is empty.
std::vector<Experiment> read_journal(const fs::path& file);

/// Leaves what the file holds as it is, byte for byte.
void append_to_journal(const fs::path& file, const Experiment& experiment);

}  // namespace layerbench
