#pragma once

#include <string>

#include "harness/model/result.hpp"
#include "harness/output/markup.hpp"

namespace layerbench {

/// A line for each server, with its capacity and what gave way. With two sides, the decision comes first.
std::string capacity_conclusion(const Run& run);

std::string render_capacity(const Result& result, const Run& run);

Html capacity_sections(const Run& run);

}  // namespace layerbench
