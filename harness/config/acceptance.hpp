#pragma once

#include "harness/model/history.hpp"
#include "harness/model/problem.hpp"

namespace layerbench {

inline constexpr const char* acceptance_trailer = "Layerbench-Accept";

/// From values such as "cpu +6% for the audit log". A commit cannot be mended once it is shared, so one that
/// cannot be read accepts nothing, and adds a note.
std::vector<Acceptance> read_acceptances(const std::vector<Trailer>& trailers, std::vector<Problem>& notes);

}  // namespace layerbench
