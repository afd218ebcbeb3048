#pragma once

#include "harness/output/markup.hpp"

// A search through commits, as people read it. All are empty for one that was not finished.
namespace layerbench {

std::string render_history(const Result& result);

/// How many commits changed something, and then a line for each.
std::string history_conclusion(const Result& result);

/// The chart of cost over the commits, each change, and the comparison of the ends.
Html history_sections(const Result& result);

}  // namespace layerbench
