#pragma once

#include <optional>
#include <vector>

#include "harness/model/result.hpp"

// What lies behind a `worse` or a `better`.
namespace layerbench {

/// The functions whose cost differs by more than chance, the largest rise first.
std::vector<CostChange> cost_changes(const OwnCosts& base, const OwnCosts& head);

/// The route of a mix that the verdict rests on, or that changed most of the few that did. Empty if there is
/// none.
std::string changed_route(const Comparison& comparison);

/// What to measure next of a run's base and head. Nothing once the cause is known, or all has been tried.
std::optional<CostBasis> next_basis(const Run& run);

/// Nothing unless some cost was measured to that end.
std::optional<Why> why_of(const Run& run);

}  // namespace layerbench
