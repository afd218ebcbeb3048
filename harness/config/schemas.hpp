#pragma once

#include <boost/json/object.hpp>

// JSON Schemas of the TOML files, for editors. A test holds their keys to those that the readers take.
namespace layerbench {

boost::json::object profile_schema();
boost::json::object budgets_schema();

}  // namespace layerbench
