#pragma once

#include <optional>
#include <string>

#include "harness/model/result.hpp"

// What lies behind a `worse`, a `better` or a `mixed`.
namespace layerbench {

/// Whether it is a loss that gets explained, or a gain. Of a `mixed`, it is the loss, unless only the gain is
/// in time.
Verdict explained_direction(const Comparison& comparison);

/// Whether the change in speed shows only in the `scaling` check.
bool is_on_several_cpus(const Comparison& comparison);

/// The route of a mix that the verdict rests on, or that changed most of the few that did. Empty if there is
/// none.
std::string changed_route(const Comparison& comparison);

/// What to measure next of a run's base and head. Nothing once the cause is known, or all has been tried.
std::optional<CostBasis> next_basis(const Run& run);

/// Nothing unless some cost was measured to that end.
std::optional<Why> why_of(const Run& run);

}  // namespace layerbench
