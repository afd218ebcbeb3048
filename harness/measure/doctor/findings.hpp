#pragma once

#include <vector>

#include "harness/model/result.hpp"
#include "harness/subject/subject.hpp"

namespace layerbench {

/// Tries the tools and reads the settings that measuring depends on. Changes nothing. `root` stands
/// for "/" where /proc and /sys are read.
std::vector<Finding> host_findings(const fs::path& root = "/");

/// What an examined server showed, and which measurements will work on it.
std::vector<Finding> server_findings(const Setup& setup, const Subject& subject,
                                     const std::vector<Finding>& host);

}  // namespace layerbench
