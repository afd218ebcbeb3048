#pragma once

#include <optional>
#include <string_view>

#include "harness/system/files.hpp"

// Where layerbench's own parts are: bin/, lib/layerbench/ and share/layerbench/ under the folder
// above the running program.
namespace layerbench {

fs::path bundled_server();
fs::path helper_file(std::string_view name);
fs::path bundled_profiles();
fs::path bundled_rules();
fs::path bundled_profile_schema();
fs::path bundled_rung_examples();

/// For what is worth keeping between runs and safe to delete.
fs::path cache_dir();

/// Looks on PATH.
std::optional<fs::path> find_program(std::string_view name);

}  // namespace layerbench
