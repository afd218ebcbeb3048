#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "loadgen/scenario.hpp"

// Taking what looks like a secret, or like personal data, out of a request's texts. Encoded and quoted values
// are looked into. The texts are as a profile has them, and their placeholders stay.
namespace layerbench {

/// Gives what takes a secret's place. `name` would suit a variable of the environment.
using StandIn = std::function<std::string(const std::string& name, std::string_view secret)>;

std::string path_without_secrets(std::string_view path, const StandIn& stand_in);
std::string body_without_secrets(std::string_view body, const StandIn& stand_in);
/// Returns the header's value.
std::string header_without_secrets(const loadgen::Header& header, const StandIn& stand_in);

}  // namespace layerbench
