#pragma once

#include <string>
#include <vector>

#include "harness/model/capacity.hpp"

namespace layerbench {

/// Each text is one limit, such as "p99<10ms" or "errors<0.1%", or several with commas between. Unless one
/// is on errors, those are held to 1%. Throws BadValue.
std::vector<Limit> parse_limits(const std::vector<std::string>& texts);

}  // namespace layerbench
