#pragma once

#include <optional>
#include <string>

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// A head that no longer checks who asks gives good requests the same replies. So both sides get the
/// profile's requests from a stranger. Nothing else in them changes, so they can do only what the load did.
/// Returns the first that base refuses and head serves, as "GET /account with a forged token: ...".
std::optional<std::string> stranger_whom_head_serves(Launcher& launcher, const Subject& base,
                                                     const Subject& head);

}  // namespace layerbench
