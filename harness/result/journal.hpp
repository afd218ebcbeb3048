#pragma once

#include <string>
#include <vector>

#include "harness/system/files.hpp"

namespace layerbench {

struct Experiment {
    std::string date;
    std::string note;
    std::string verdict;  ///< A verdict's name, or "invalid".
    std::string metric;
    std::string method;
    std::string decision;
};

/// Oldest first. A journal that does not exist yet is empty.
std::vector<Experiment> read_journal(const fs::path& file);

/// Leaves what the file holds as it is, byte for byte.
void append_to_journal(const fs::path& file, const Experiment& experiment);

}  // namespace layerbench
