#pragma once

#include <vector>

#include "harness/model/profile.hpp"

namespace layerbench {

/// The file's own profile, called `name`, followed by one for each of its `[profiles.NAME]`.
std::vector<Profile> read_profile_file(const fs::path& file, const std::string& name);

/// One of the profiles that come with layerbench. A sweep that names no server and no request is laid over
/// the project's own profile.
Profile read_ready_profile(const fs::path& file, const Profile& project);

/// A profile's server as one revision of its file has it.
struct RevisedServer {
    ServerSpec spec;
    std::map<std::string, DependencySpec> dependencies;
    bool lacks_profile =
        false;  ///< Then the profile's present table goes on top of that revision's top level.
};

/// `text` is a revision of the file that `current` was read from.
RevisedServer read_revised_server(std::string text, const ServerSpec& current);

}  // namespace layerbench
