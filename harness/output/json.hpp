#pragma once

#include <string>
#include <string_view>

#include "harness/model/result.hpp"

namespace layerbench {

std::string to_json(const Result& result);

/// Reads a result of this or any earlier format. `source` names it in errors.
Result result_from_json(std::string_view text, const std::string& source);

}  // namespace layerbench
