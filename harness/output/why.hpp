#pragma once

#include <string>

#include "harness/model/result.hpp"

namespace layerbench {

/// The cause, and the function that changed most, in a sentence or two.
std::string describe_why(const Why& why);

/// What lies behind a comparison's verdict, without its label. Empty if that was not looked for.
std::string why_sentence(const Result& result);

/// The same as a `Why:` line, with a table of the functions that changed.
std::string render_why(const Result& result);

}  // namespace layerbench
