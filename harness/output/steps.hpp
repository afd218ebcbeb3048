#pragma once

#include "harness/output/footnotes.hpp"
#include "harness/output/format.hpp"

// A ladder's steps, as people read them.
namespace layerbench {

/// All of them on one line.
std::string layer_bar(const std::vector<Layer>& layers);

/// A heading, and a row for each step, with its interval and what else it adds.
std::vector<Row> rows_of_steps(const Run& run, Footnotes& notes);

/// The two parts of the lowest step, in a sentence. Empty in a result that has none.
std::string describe_floor(const Run& run);

/// A heading, and a row for each kind of the kernel's work, with what a server can do about it.
std::vector<Row> kernel_rows(const Run& run);

/// A line for each step whose functions were looked for.
std::string describe_step_causes(const Run& run);

}  // namespace layerbench
