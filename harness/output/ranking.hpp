#pragma once

#include "harness/model/result.hpp"
#include "harness/output/markup.hpp"
#include "harness/output/text.hpp"

namespace layerbench {

std::string render_ranking(const Result& result, const Run& run);

/// Who is best and by how much, and then a line for each trade.
std::string ranking_conclusion(const Run& run);

/// For the journal.
Summary summarize_ranking(const Result& result);

/// The places, and a chart of each candidate against the first.
Html ranking_section(const Run& run);

}  // namespace layerbench
