#pragma once

#include <benchmark/benchmark.h>

#include "tests/support/counting_new.hpp"

/// Adds to a benchmark what its thread allocates in each iteration, while this lives.
class AllocationReport {
public:
    explicit AllocationReport(benchmark::State& state) : state_{state} {}
    ~AllocationReport() {
        const auto after = layerbench::testing::allocated();
        state_.counters["allocations"] = {static_cast<double>(after.blocks - before_.blocks),
                                          benchmark::Counter::kAvgIterations};
        state_.counters["bytes"] = {static_cast<double>(after.bytes - before_.bytes),
                                    benchmark::Counter::kAvgIterations};
    }

private:
    benchmark::State& state_;
    layerbench::testing::Allocated before_ = layerbench::testing::allocated();
};
