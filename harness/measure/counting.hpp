#pragma once

#include <set>

#include "harness/load/load_source.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

using CounterSet = std::set<Counter>;

/// Allocations and syscalls, which take a second or two, and instructions on request.
CounterSet usual_counters(bool with_instructions);

/// Adds what each counter saw of an examined subject to `into`, or the reason why it saw nothing.
void take_counts(Launcher& launcher, const Subject& subject, const CounterSet& counters, ServerSamples& into,
                 Progress& progress);

/// Adds where its allocations come from, if any were counted.
void find_sites(Launcher& launcher, const Subject& subject, ServerSamples& into, Progress& progress);

/// Adds a series of its allocations for each connection that is opened and closed.
void count_connection_allocations(Launcher& launcher, const Subject& subject, ServerSamples& into);

/// Adds where the blocks come from that it does not free, under these connections.
void find_leak_sites(Launcher& launcher, const Subject& subject, Connections connections, ServerSamples& into,
                     Progress& progress);

}  // namespace layerbench
