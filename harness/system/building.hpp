#pragma once

#include <optional>
#include <string>

#include "harness/model/placeholders.hpp"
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
    Environment environment;
};

/// Whether it is C or C++, to go by its name.
bool is_source(const fs::path& file);

/// Throws InvalidRun, with the end of the build's output, if it fails.
void run_build(const Build& build);

/// The C or C++ source below the folder that was written last, if that was after `time`. Hidden folders and
/// CMake's build folders are left out, and so is whatever comes after the first 50,000 files.
std::optional<fs::path> source_newer_than(fs::file_time_type time, const fs::path& folder);

/// Copies the folder for a build of its own. Git says which files matter, if the folder is in a repository.
/// Returns the folder's counterpart below `target`.
fs::path copy_for_build(const fs::path& folder, const fs::path& target);

/// Whether `path` is the folder, or below it.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace layerbench
