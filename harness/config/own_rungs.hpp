#pragma once

#include "harness/model/profile.hpp"

// The user's own rungs, from a profile or the command line. Bad ones throw BadValue.
namespace layerbench {

/// What a command starts with to name an image, as in "image:shop:1.4 --quiet".
inline constexpr std::string_view image_prefix = "image:";

/// Makes this what the server runs. An image that is given no arguments keeps those of the last one.
void use_command(std::string_view text, ServerSpec& server);

/// Splits "NAME=CMD".
std::pair<std::string, std::string> parse_named_command(std::string_view text);

/// Adds one above the others.
void add_rung(RungSpec rung, std::vector<RungSpec>& rungs);

/// Refuses a ceiling that is on none of the profile's ladders.
void check_ceiling(const Profile& profile);

/// A rung runs in the surroundings of the profile's server, unless it names its own.
ServerSpec server_of_rung(const RungSpec& rung, const Profile& profile);

}  // namespace layerbench
