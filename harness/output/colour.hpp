#pragma once

#include <string>

#include "harness/model/result.hpp"

namespace layerbench {

/// The text of a result, with the line that gives its verdict in green, red or yellow.
std::string with_coloured_verdict(const std::string& text, const Result& result);

}  // namespace layerbench
