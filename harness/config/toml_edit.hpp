#pragma once

#include <string>
#include <vector>

#include "harness/system/files.hpp"

namespace layerbench {

/// The TOML `original` with `key` in the table at `path` set to `value`, which is TOML itself. Comments and
/// layout stay, which they would not if the document were parsed and printed.
std::string with_value(const std::string& original, const fs::path& file,
                       const std::vector<std::string>& path, const std::string& key,
                       const std::string& value);

/// The same with a key of that table renamed, if it is there.
std::string with_key_renamed(std::string text, const fs::path& file, std::vector<std::string> path,
                             const std::string& from, const std::string& to);

}  // namespace layerbench
