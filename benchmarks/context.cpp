// What one context costs. Built twice: as it is, and with LAYERBENCH_PROBE_DISABLED.
#include <layerbench/probe/probe.hpp>

#include "benchmarks/allocation_report.hpp"

namespace {

namespace probe = layerbench::probe;

void one_counter_one_note(benchmark::State& state, bool enabled) {
    probe::Recorder recorder{{.enabled = enabled}};
    const AllocationReport report{state};
    for ([[maybe_unused]] auto iteration : state) {
        probe::Context context{recorder};
        context.inc("rows");
        context.note("route", "/orders");
        benchmark::ClobberMemory();
    }
}

#ifdef LAYERBENCH_PROBE_DISABLED
void empty_loop(benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) benchmark::ClobberMemory();
}
BENCHMARK(empty_loop);
BENCHMARK_CAPTURE(one_counter_one_note, compiled_out, true);
#else
BENCHMARK_CAPTURE(one_counter_one_note, on, true);
BENCHMARK_CAPTURE(one_counter_one_note, off, false);
#endif

}  // namespace
