#pragma once

#include <set>

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

enum class Counter { allocations, syscalls, instructions };

using CounterSet = std::set<Counter>;

/// Allocations and syscalls, which take a second or two, and instructions on request.
CounterSet usual_counters(bool with_instructions);

/// The counter that gives a count.
Counter counter_for(Metric metric);

/// Adds the counts of an examined subject to `into`, each measured or unavailable with its reason.
void take_counts(const Bench& bench, const Subject& subject, const CounterSet& counters, ServerResult& into);

/// Adds where its allocations come from, if they were counted.
void find_sites(const Bench& bench, const Subject& subject, ServerResult& into);

}  // namespace layerbench
