#pragma once

#include <vector>

#include "harness/model/profile.hpp"

namespace layerbench {

/// The file's own profile, called `name`, followed by one for each of its `[profiles.NAME]`.
std::vector<Profile> read_profile_file(const fs::path& file, const std::string& name);

}  // namespace layerbench
