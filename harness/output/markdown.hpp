#pragma once

#include <string>

#include "harness/model/result.hpp"

namespace layerbench {

/// For a pull request or a CI summary. Names, paths and output stay text, whatever they hold.
std::string render_markdown(const Result& whole);

/// The body of that: the terminal's text in a fence, or a gate's tables.
std::string text_as_markdown(const Result& result);
std::string gate_as_markdown(const Result& result);

}  // namespace layerbench
