#pragma once

#include <string>
#include <vector>

#include "harness/model/profile.hpp"

namespace layerbench {

/// Checks a name and its values, as a profile or `--over` gives them. Throws BadValue.
Axis make_axis(std::string_view name, std::vector<std::string> values);

/// "NAME=V1,V2". Throws BadValue.
Axis parse_axis(std::string_view text);

/// The profile at each combination of the values, the last axis varying fastest. Without `over`, the
/// axes are the profile's own.
std::vector<Profile> points_of(const Profile& profile, const std::vector<Axis>& over);

/// What each `{NAME}` of a sweep stands for: its value at this point, else the first in the profile.
Placeholders variables_of(const Profile& profile);

/// What the profile sends, with those filled in.
Traffic traffic_of(const Profile& profile);

}  // namespace layerbench
