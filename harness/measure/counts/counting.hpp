#pragma once

#include <set>

#include "harness/measure/counts/counters.hpp"

namespace layerbench {

using CounterSet = std::set<Counter>;

/// Allocations and syscalls, which take a second or two, and instructions on request.
CounterSet usual_counters(bool with_instructions);

/// Adds what each counter saw of an examined subject to `into`, or the reason why it saw nothing.
void take_counts(Launcher& launcher, const Subject& subject, const CounterSet& counters, ServerSamples& into,
                 Progress& progress, CountPlan plan = {});

/// Counts once more, in a fresh process. Returns whether that gave a count.
bool recount(Launcher& launcher, const Subject& subject, Counter counter, ServerSamples& into,
             Progress& progress, CountPlan plan);

/// Adds a series of its allocations for each connection that is opened and closed.
void count_connection_allocations(Launcher& launcher, const Subject& subject, ServerSamples& into);

/// Adds where the blocks come from that it does not free, under these connections.
void find_leak_sites(Launcher& launcher, const Subject& subject, Connections connections, ServerSamples& into,
                     Progress& progress);

}  // namespace layerbench
