#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/profile.hpp"
#include "loadgen/protocol.hpp"

namespace layerbench {

/// What later replies must look like, given the first few: the same status, and the same body,
/// with room for ids and times wherever the body has digits or was seen to vary.
loadgen::Expectation expectation_from(const std::vector<loadgen::Fetched>& replies, const ExpectSpec& expect);

/// How head's reply differs from base's, beyond what varies among one side's own replies. Values
/// pass through `redact` before they are cut short or quoted.
std::optional<std::string> reply_difference(const std::vector<loadgen::Fetched>& base,
                                            const std::vector<loadgen::Fetched>& head,
                                            const std::function<std::string(std::string_view)>& redact);

}  // namespace layerbench
