#pragma once

#include <string>
#include <vector>

#include "harness/model/traffic.hpp"

// Parts of a profile, written as a person would write them.
namespace layerbench {

/// The line `headers = { ... }`, or a line for each where they are many. Empty for none.
std::string header_lines(const std::vector<loadgen::Header>& headers);

/// The keys of `[request]`, or of a route, that are not at their defaults. The path is always there.
std::string request_lines(const RequestSpec& request);

}  // namespace layerbench
