#pragma once

#include <functional>
#include <string_view>

#include "harness/analysis/counts/sites.hpp"
#include "harness/measure/profile/stacks.hpp"

namespace layerbench {

/// Reads a dump that callgrind wrote by line, and adds its instructions as the periods of short stacks: a
/// place in a function, below which is the library function that it called there, if any. A library function
/// that never calls the user's code counts wholly towards its caller.
void add_call_graph(std::string_view dump, const std::function<bool(const Frame&)>& is_own,
                    StackWeights& into);

}  // namespace layerbench
