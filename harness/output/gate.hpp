#pragma once

#include <string>
#include <vector>

#include "harness/output/format.hpp"

// What the terminal and Markdown both say of a gate.
namespace layerbench {

/// A header, then a row for each check.
std::vector<Row> check_rows(const Run& run);

/// One sentence on a budget that was passed, with the syscalls by name where it is theirs.
std::string describe_failure(const Run& run, const BudgetCheck& check);

std::string gate_conclusion(const Result& result);

}  // namespace layerbench
