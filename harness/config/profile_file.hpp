#pragma once

#include <vector>

#include "harness/model/profile.hpp"

namespace layerbench {

/// The file's own profile, called `name`, followed by one for each of its `[profiles.NAME]`.
std::vector<Profile> read_profile_file(const fs::path& file, const std::string& name);

/// One of the profiles that come with layerbench. A sweep that names no server and no request is laid over
/// the project's own profile.
Profile read_ready_profile(const fs::path& file, const Profile& project);

}  // namespace layerbench
