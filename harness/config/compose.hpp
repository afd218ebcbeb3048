#pragma once

#include "harness/model/profile.hpp"

namespace layerbench {

/// Gives a server with a compose file its service, and adds what that depends on. A dependency that the
/// profile itself describes goes before a service of its name.
void use_compose(ServerSpec& server, std::map<std::string, DependencySpec>& dependencies);

/// The same, from the text that `docker compose config` prints.
void use_services(const std::string& resolved, ServerSpec& server,
                  std::map<std::string, DependencySpec>& dependencies);

}  // namespace layerbench
