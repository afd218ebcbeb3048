#pragma once

#include <string>
#include <vector>

#include "harness/model/profile.hpp"

namespace layerbench {

/// The profile's mix or its lone request, and then its login, each with the headers of `[request]`. A step of
/// the login goes without those that need what it has yet to capture.
std::vector<RouteSpec> routes_of(const Profile& profile);

/// The headers of `[request]` that can be sent before any login.
std::vector<loadgen::Header> headers_without_login(const Profile& profile);

/// Refuses a `{name}` that cannot be meant as text. Returns a word on each that may be, and looks like a
/// slip.
std::vector<std::string> check_names(const Traffic& traffic);

}  // namespace layerbench
