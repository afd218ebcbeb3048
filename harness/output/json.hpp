#pragma once

#include <boost/json/object.hpp>
#include <string>
#include <string_view>

#include "harness/model/result.hpp"

namespace layerbench {

std::string to_json(const Result& result);

/// The JSON Schema of that.
boost::json::object result_schema();

/// Reads a result of this or any earlier format. `source` names it in errors.
Result result_from_json(std::string_view text, const std::string& source);

}  // namespace layerbench
