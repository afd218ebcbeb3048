#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/profile.hpp"

namespace layerbench {

inline constexpr const char* project_file = "layerbench.toml";

/// What the command line says about the server, which goes before what any revision of a profile does.
struct ServerChoice {
    std::optional<std::string> server;  ///< A command, which may name an image.
    std::optional<std::string> compose;
    std::optional<std::string> service;

    [[nodiscard]] bool names_server() const { return server || compose; }
    void apply_to(ServerSpec& spec) const;
};

/// What the command line says about workloads, as typed.
struct Selection {
    std::vector<std::string> profiles;
    ServerChoice choice;
    std::vector<std::string> rungs;
    std::optional<std::string> ceiling;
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
