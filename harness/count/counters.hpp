#pragma once

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

// Each counter runs the examined subject in a process of its own, and adds its figures to `into`.
// They throw Uncountable, and InvalidRun when the server fails under the tool.
namespace layerbench {

void count_allocations(const Bench& bench, const Subject& subject, ServerResult& into);
void trace_allocation_sites(const Bench& bench, const Subject& subject, ServerResult& into);
void count_syscalls(const Bench& bench, const Subject& subject, ServerResult& into);
void count_instructions(const Bench& bench, const Subject& subject, ServerResult& into);

}  // namespace layerbench
