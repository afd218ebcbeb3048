#pragma once

#include "harness/load/load_source.hpp"
#include "harness/subject/launcher.hpp"

// Each counter runs the examined subject in a process of its own, under its tool, and adds what it saw to
// `into`. They throw Uncountable, and InvalidRun when the server fails under the tool.
namespace layerbench {

void count_allocations(Launcher& launcher, const Subject& subject, ServerSamples& into);
void trace_allocation_sites(Launcher& launcher, const Subject& subject, ServerSamples& into);
void count_allocations_for_connections(Launcher& launcher, const Subject& subject, ServerSamples& into);
void trace_leak_sites(Launcher& launcher, const Subject& subject, Connections connections,
                      ServerSamples& into);
void count_syscalls(Launcher& launcher, const Subject& subject, ServerSamples& into);
void count_instructions(Launcher& launcher, const Subject& subject, ServerSamples& into);

/// Allocations per request; zero if they were not counted.
double allocations_in(const ServerSamples& samples);

}  // namespace layerbench
