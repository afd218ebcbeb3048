#pragma once

#include <string>

#include "harness/result/result.hpp"

namespace layerbench {

/// The text of a result, with the line that gives its verdict in green, red or yellow. It is left plain
/// unless standard output is a terminal that takes colour, and NO_COLOR is unset or empty.
std::string for_standard_output(const std::string& text, const Result& result);

}  // namespace layerbench
