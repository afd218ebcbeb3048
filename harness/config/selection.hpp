#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/profile.hpp"

namespace layerbench {

inline constexpr const char* project_file = "layerbench.toml";

/// What the command line says about workloads, as typed.
struct Selection {
    std::vector<std::string> profiles;
    std::optional<std::string> server;
    std::optional<std::string> url;
    std::optional<std::string> path;
    std::optional<std::string> method;
    std::optional<std::string> body;
    std::vector<std::string> headers;
    bool build_first = false;
    bool tls = false;
    std::map<std::string, std::string> load;  ///< By key of `[load]`.
    std::vector<std::string> load_via;
    std::optional<std::string> listen;
    std::optional<std::string> remote_program;
};

/// Finds each profile and applies the options to it. A profile without a server takes that of
/// `folder`'s layerbench.toml, and is left with none if the bundled application is the subject.
std::vector<Profile> select_profiles(const Selection& selection, const fs::path& folder = {});

/// Those of layerbench.toml; none without that file.
std::vector<std::string> project_profile_names();

}  // namespace layerbench
