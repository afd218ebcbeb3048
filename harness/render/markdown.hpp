#pragma once

#include <string>

#include "harness/result/result.hpp"

namespace layerbench {

/// For a pull request or a CI summary. Names, paths and output stay text, whatever they hold.
std::string render_markdown(const Result& result);

}  // namespace layerbench
