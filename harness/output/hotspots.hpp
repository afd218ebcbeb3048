#pragma once

#include <string>
#include <vector>

#include "harness/output/format.hpp"

namespace layerbench {

/// "1,234 samples of cpu-clock over ... : kernel ..., user space ..."; or why there is no profile.
std::string describe_profile(const Hotspots& hotspots);

/// Each has a heading row.
std::vector<Row> bucket_rows(const Hotspots& hotspots);
std::vector<Row> function_rows(const Hotspots& hotspots);
std::vector<Row> bucket_change_rows(const Run& run);

/// The bucket to look at next, or those that changed, in a sentence or two.
std::string hotspots_conclusion(const Run& run);

std::string render_hotspots(const Result& result, const Run& run);

/// A line with the kinds of work in the kernel. Empty where its symbols are hidden.
std::string describe_kernel(const ServerResult& server);

/// The user's functions that clearly rose or fell from base to head. None where there is no base.
std::vector<Row> own_change_rows(const Run& run, CostBasis basis);

}  // namespace layerbench
