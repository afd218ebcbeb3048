#pragma once

#include <vector>

#include "harness/config/toml_table.hpp"
#include "harness/model/profile.hpp"

// The tables of a profile that say what is sent.
namespace layerbench {

void read_request(const TomlTable& table, RequestSpec& request);
void read_expect(const TomlTable& table, ExpectSpec& expect);
void read_variables(const TomlTable& table, Variables& variables);

/// `[[requests]]`. Each route starts from the profile's `[request]` and `[expect]`.
std::vector<RouteSpec> read_mix(const TomlTable::Entry& entry, const Profile& profile);
std::vector<RouteSpec> read_session(const TomlTable::Entry& entry);

}  // namespace layerbench
