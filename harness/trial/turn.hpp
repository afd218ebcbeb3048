#pragma once

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Refuses a profile whose turns need wrk when it is missing, or demand of wrk what it cannot do.
void check_generator(const Profile& profile);

/// The conditions for this subject's turns. Whatever differs from what was asked is noted.
Conditions plan_turns(const Bench& bench, const Subject& subject);

/// Starts the subject, warms it up, and loads it for one turn.
Turn take_turn(const Bench& bench, const Subject& subject, const Conditions& conditions, Duration warmup);

}  // namespace layerbench
