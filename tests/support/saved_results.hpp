#pragma once

#include <string>

#include "harness/model/result.hpp"

namespace layerbench::testing {

/// Where `now` first lacks or contradicts a value of `old`; empty if nowhere. It may have more keys, and
/// numbers may differ by `tolerance` of themselves.
std::string first_loss(const std::string& old_json, const std::string& new_json, double tolerance = 1e-12);

/// The result with every run, and the verdict, made anew from its samples and its rule.
Result analysed_again(const Result& saved);

/// A server of the run, as it would read had none of its turns been dropped. Tests run side by
/// side and contaminate each other's turns, which must not excuse them from checking a rate.
ServerResult with_every_turn(const Run& run, const std::string& name);

}  // namespace layerbench::testing
