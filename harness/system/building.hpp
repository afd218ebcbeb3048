#pragma once

#include <optional>
#include <string>

#include "harness/system/files.hpp"

namespace layerbench {

/// One run of the user's build command.
struct Build {
    std::string command;  ///< With its placeholders.
    fs::path folder;
    fs::path checkout;
    std::string side;
    std::string title;   ///< What is being built.
    std::string advice;  ///< For when it fails.
};

/// Throws InvalidRun, with the end of the build's output, if it fails.
void run_build(const Build& build);

/// The C or C++ source below the folder that was written last, if that was after `time`. Hidden folders and
/// CMake's build folders are left out, and so is whatever comes after the first 50,000 files.
std::optional<fs::path> source_newer_than(fs::file_time_type time, const fs::path& folder);

/// Whether `path` is the folder, or below it.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace layerbench
