#pragma once

#include <filesystem>
#include <string>

namespace layerbench::testing {

std::filesystem::path source_file(const std::string& relative);
std::filesystem::path built_file(const std::string& relative);

/// A shell command for a specimen, from its name and arguments.
std::string specimen(const std::string& name_and_arguments);

/// A shell command for `layerbench-server`.
std::string bundled(const std::string& arguments);

/// Ubuntu's is a snap, which lies elsewhere and cannot read the tests' folders.
bool has_chromium();

#ifdef LAYERBENCH_SANITIZED
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

}  // namespace layerbench::testing
